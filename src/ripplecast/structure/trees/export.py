"""Hand trees to graph tools: as a NetworkX graph, or as GraphML for Gephi, Cytoscape and igraph."""

from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast._core.output import atomic, check_output
from ripplecast.structure.trees.selection import is_inferred, tree_log
from ripplecast.structure.trees.tables import tree_nodes

if TYPE_CHECKING:
    import networkx

_ROWS_AT_ONCE = 200_000
# XML cannot hold these characters at all, not even escaped.
_FORBIDDEN = r"[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


def to_networkx(
    log: Any,
    cascade: str | None = None,
    *,
    views: bool = True,
    messages: bool = False,
    measure: str | None = None,
) -> "networkx.DiGraph":
    """The trees as a NetworkX graph.

    Args:
        log: Whatever `read` takes.
        cascade: The id of one post.
        views, messages, measure: As in `trees`.

    Returns:
        A directed graph from parent to child, with the columns of `tree_nodes` as attributes. One cascade's
        nodes are named by user id, and a whole log's by (cascade, user id). A node without a user gets its
        number in the tree instead, as an int.

    Example:
        >>> import ripplecast as rc
        >>> rc.to_networkx(rc.simulate_rrt(size=10, theta=1, rng=1)).number_of_edges()
        9
    """
    try:
        import networkx
    except ImportError:
        raise RipplecastError("needs_networkx", "This needs NetworkX: pip install networkx.") from None

    log = tree_log(log, measure=measure, messages=messages)
    nodes = tree_nodes(log, cascade, views=views)
    graph = networkx.DiGraph(simulated=log.simulated, inferred=is_inferred(log))
    rows = nodes.drop("parent", "event").to_dicts()
    names = [row["node"] if row["user"] is None else row["user"] for row in rows]
    if cascade is None:
        names = list(zip(nodes["cascade"], names, strict=True))
    edges = []
    for place, row in enumerate(rows):
        node, parent, link = row.pop("node"), row.pop("parent_node"), row.pop("link")
        graph.add_node(names[place], **{key: value for key, value in row.items() if value is not None})
        if parent is not None:
            edges.append((names[place - node + parent], names[place], {"link": link}))
    graph.add_edges_from(edges)
    return graph


def write_graphml(
    log: Any,
    path: str | PathLike[str],
    cascade: str | None = None,
    *,
    views: bool = True,
    messages: bool = False,
    measure: str | None = None,
) -> None:
    """Write every tree, or one cascade's, as one directed graph. Ids and the rest are node attributes.

    Args:
        log: Whatever `read` takes.
        path: A file whose name ends in .graphml.
        cascade: The id of one post.
        views, messages, measure: As in `trees`.

    Example:
        >>> import ripplecast as rc
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     rc.write_graphml("examples/shares.csv", f"{folder}/trees.graphml")
    """
    check_output(path, (".graphml",))
    log = tree_log(log, measure=measure, messages=messages)
    nodes = tree_nodes(log, cascade, views=views).with_row_index("row")
    attributes = nodes.drop("row", "node", "parent_node", "parent", "link", "event").schema
    keys = [(name, "node", _type_of(kind)) for name, kind in attributes.items()]
    keys += [("link", "edge", "string"), ("simulated", "graph", "boolean")]
    node = pl.concat_str(
        pl.format('<node id="n{}">', "row"), *map(_data, attributes), pl.lit("</node>"), ignore_nulls=True
    )
    above = pl.col("row") - pl.col("node") + pl.col("parent_node")
    edge = pl.format('<edge source="n{}" target="n{}">{}</edge>', above, "row", _data("link"))
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.write(
            '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        )
        for name, owner, kind in keys:
            file.write(f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n')
        file.write(
            f'<graph edgedefault="directed">\n<data key="simulated">{str(log.simulated).lower()}</data>\n'
        )
        for element in (node, edge):
            for rows in nodes.iter_slices(_ROWS_AT_ONCE):
                file.write(rows.select(element.str.join("\n")).item() + "\n")
        file.write("</graph>\n</graphml>\n")


def _type_of(kind: pl.DataType) -> str:
    if kind.is_numeric():
        return "long" if kind.is_integer() else "double"
    return "boolean" if kind == pl.Boolean else "string"


def _data(name: str) -> pl.Expr:
    """A column as GraphML elements, null where it is null."""
    text = pl.col(name).cast(pl.String).str.replace_many(_ESCAPES)
    return pl.format(
        f'<data key="{name}">{{}}</data>', text.str.replace_all(_FORBIDDEN, "\N{REPLACEMENT CHARACTER}")
    )
