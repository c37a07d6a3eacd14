"""The figure that a plot of several panels returns. Importing this imports matplotlib."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure


class Panels(Figure):
    """A notebook shows a cell's value, and then every open figure. This one it shows once."""

    def _repr_html_(self) -> Any:
        """IPython asks for this whenever it displays the figure."""
        if "inline" in plt.get_backend():
            plt.close(self)
        return super()._repr_html_()
