"""The parameters that several public functions share, each described once."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])

_SHARED = """
formula : str, optional
    An R formula, such as `"y ~ a + log(b) * g"`. Give `(formula, data)` or `(X, y)`, by position or by name.
data : DataFrame, dict or list of records, optional
    The formula's variables. A frame may be from pandas, Polars or Arrow. Rows with a missing value are
    dropped, with a warning.
X : DataFrame or array_like of shape (n, p), optional
    The predictors, with no column for the intercept. An array's columns are named `x0`, `x1` and so on. For
    least squares, it may be a SciPy sparse matrix.
y : array_like of shape (n,), optional
    The response.
family : {"gaussian", "binomial", "poisson"}, default "gaussian"
    Least squares, or logistic or Poisson regression, with a response as `glm` takes it. The deviance then
    takes the place of the RSS, and the criteria are those of the likelihood.
weights : str or array_like of shape (n,), optional
    A column's name, or one value a row. A row's variance is taken to be proportional to 1/weight. Rows of
    zero weight are dropped.
subset : array_like or pandas.Index, optional
    The rows to use: a boolean mask, positions from 0, or an `Index` of row labels.
intercept : bool, default True
    Whether every model has an intercept. A formula can also remove it, as in `"y ~ 0 + a"`.
criterion : {"bic", "ebic", "aic", "aicc", "cp", "adjr2"} or float, default "bic"
    What the best model is best by. EBIC is BIC + 2 log C(p, size), for when the p columns that may enter are
    about as many as the rows, or more. A number, from 0 to 1e6, takes the place of AIC's penalty of 2 for
    each coefficient.
nvmax : int, optional
    The largest size, which counts the estimated coefficients other than the intercept. By default, the
    largest that leaves a residual degree of freedom.
nvmin : int, optional
    The smallest size. By default there is no minimum.
method : {"exhaustive", "forward", "backward", "seqrep"}, default "exhaustive"
    The exact search, or a greedy one, which is quick but proves nothing: forward selection, backward
    elimination, or forward selection with exchanges after each step.
by : {"term", "column"}, default "term"
    What a candidate is. A term, such as a factor, enters with all its columns, and an interaction only with
    its margins. `"column"` picks single columns of the model matrix, as leaps does.
groups : list, dict or Series, optional
    Candidates that enter together: a label for each, lists of names or positions, or a dict of such lists.
    The others stay single. A Series of labels is matched by name if its index names the candidates.
force_in : str, int, list or mask, optional
    Candidates that every model holds, with their margins: by name or as typed in the formula, by position
    from 0, or as booleans. A Series or dict of booleans is matched by name. A list that repeats 0 or 1 is
    refused, since it may be positions or a mask. The forced set alone is the smallest model.
force_out : str, int, list or mask, optional
    Candidates that no model holds, given like `force_in`. Their interactions go with them, and their missing
    values cost no rows.
requires : dict, optional
    For a candidate, one or a list of others that a model must hold if it holds that one: `{"I(a^2)": "a"}`.
excludes : list of tuples, optional
    Sets of candidates, such as `[("a", "b", "c")]`. A model holds at most one of each set.
max_correlation : float, optional
    No model holds two terms of one column whose correlation, over all the rows, is further from zero.
signs : dict or array_like, optional
    For terms of one column, the sign that the coefficient must have in a model that holds the term:
    `{"price": -1}`. Or one value a term, with 0 for either sign.
sigma2 : float, optional
    The error variance in Cp. By default it is estimated from the model with every candidate that may enter.
ridge : float, default 0
    Minimise RSS + ridge × the sum over terms of ‖the term's centred fitted values‖². For single columns, that
    is the usual ridge on columns of unit length. A group counts as one term. It makes searches of far more
    columns than rows provable. The likelihood criteria do not apply, so choose by `cost` or cross-validation.
cost : float, optional
    In place of a criterion, minimise the RSS, plus any ridge's penalty, plus cost × size. It is in the units
    of the RSS: a coefficient enters only if it saves this much.
time_limit : float, optional
    Seconds of search, not counting reading the data or compiling. When they run out, the result is the best
    found so far, and a warning says that it is not proved. A greedy method always runs to its end.
checkpoint : str or path, optional
    A file that the search is saved to, at least once a minute and whenever it stops. If it exists, the search
    goes on from it. A file of another problem is refused, and left as it is.
n_jobs : int, optional
    Threads: -1 is every usable core, in a worker process too, and -2 all but one. The default is every usable
    core, or a worker process's share of them. The result never depends on it.
executor : dask.distributed.Client, optional
    A cluster to run on, in place of threads.
progress : bool or "auto", default "auto"
    Whether to show progress. `"auto"` shows it after 2 s, on a terminal or in a notebook.
random_state : int or numpy.random.Generator, optional
    The seed for drawing rows. The same seed gives the same result.
steps : int, optional
    The most moves to take. By default there is no limit.
alpha_in : float, optional
    With `criterion="p"`, a term enters if its p-value is below this: by default 0.05, or `alpha_out` if that
    is smaller. A path in both directions needs `alpha_in <= alpha_out`.
alpha_out : float, optional
    With `criterion="p"`, a term leaves if its p-value is above this: by default 0.10, or `alpha_in` if that
    is larger.
fit_intercept : bool, default True
    Whether every model has an intercept.
size : int
    The number of estimated coefficients other than the intercept.
rule : {"min", "1se"}, default "min"
    The size with the least error, or the smallest size within one standard error of that.
level : float, default 0.95
    The confidence level.
columns : str or list of str, optional
    Names of terms or coefficients, one panel a column. By default, the model's first 64 columns.
ax : matplotlib.axes.Axes, optional
    Where to draw. By default, a new figure.
"""
_PARAMETERS = {entry.partition(" ")[0]: entry for entry in re.split(r"\n(?=\w)", _SHARED.strip())}


def shared_parameters(target: Documented) -> Documented:
    """Replace each line of a docstring such as `{weights, subset}` with those parameters' descriptions."""
    target.__doc__ = re.sub(
        r"(?m)^\{([\w, ]+)\}$",
        lambda line: "\n".join(_PARAMETERS[name] for name in line[1].split(", ")),
        inspect.cleandoc(target.__doc__ or ""),
    )
    return target
