import pytest
from on_cluster.loopback import cluster_and_client


@pytest.fixture(scope="package")
def client():
    with cluster_and_client(2) as (_, client):
        yield client
