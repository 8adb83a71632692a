"""All that the sweeps do with a chain, for each of the forms that it can take."""

from typing import Any

from sojourn.engine.compiler import chosen_by_type
from sojourn.engine.moves import ages, dense, edges, forms, pruned

_PRODUCT, _PRODUCT_BACK, _COUNT, _ORIGIN = range(4)
_CODE = {
    forms.DENSE: (dense.product, dense.product, dense.count, dense.origin),
    forms.DENSE_ACROSS: (*[dense.product_across] * 2, dense.count_across, dense.origin_across),
    forms.PRUNED: (pruned.product, None, None, dense.origin_across),
    forms.EDGES: (edges.product, edges.product, edges.count, edges.origin),
    forms.EDGES_ACROSS: (edges.product, edges.product, edges.count, edges.origin_across),
    forms.VARYING: (edges.product, edges.product, edges.count_varying, edges.origin_varying),
    forms.AGES: (ages.product, ages.product_back, ages.count, ages.origin),
    forms.AGES_ACROSS: (ages.product, ages.product_back, ages.count, ages.origin_across),
}
_REPLENISHED = {
    forms.DENSE_ACROSS: dense.replenished_across,
    forms.EDGES_ACROSS: edges.replenished_across,
    forms.AGES: ages.replenished,
    forms.AGES_ACROSS: ages.replenished,
}


@chosen_by_type
def product(moves: Any, links: Any, *_: Any) -> Any:
    """result[j] = Σᵢ weights[i] · A(i, j). It may write up to a quad's end."""
    return _CODE[links.form][_PRODUCT]


@chosen_by_type
def product_back(moves: Any, links: Any, *_: Any) -> Any:
    """result[i] = Σⱼ A(i, j) · weights[j]. It may write up to a quad's end."""
    return _CODE[links.form][_PRODUCT_BACK]


@chosen_by_type
def count_pairs(moves: Any, links: Any, *_: Any) -> Any:
    """Add up ξₜ(i, j) = filteredₜ(i) · A(i, j) · ratioₜ(j) from a tile's record."""
    return _CODE[links.form][_COUNT]


@chosen_by_type
def best_origin(moves: Any, links: Any, *_: Any) -> Any:
    """Replace `state` with the i that maximises scores[i] · A(i, state)."""
    return _CODE[links.form][_ORIGIN]


@chosen_by_type
def replenished(moves: Any, links: Any, *_: Any) -> Any:
    """Whether the form itself shows that no weight which was lost in this step can matter."""
    return _REPLENISHED.get(links.form, lambda moves, links, *_: False)
