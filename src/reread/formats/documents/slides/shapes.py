"""What lies on a slide: shapes with their text, pictures, tables, charts, diagrams and objects."""

from collections.abc import Iterator

from reread.formats.documents.blocks import Block, without_blanks
from reread.formats.documents.drawings import A, R, linked_content, picture_details
from reread.formats.documents.package import Node, local_name
from reread.formats.documents.slides.frames import frame_blocks
from reread.formats.documents.slides.markup import P, attribute, first, is_on
from reread.formats.documents.slides.motion import animations
from reread.formats.documents.slides.pages import SHAPES, Page, Source, role_of
from reread.formats.documents.slides.paragraphs import TextStyles, text_blocks
from reread.formats.documents.slides.places import box_of
from reread.formats.xlsx.parts.trees import in_words
from reread.model.values.resaving import LINKED_SLIDES
from reread.model.values.types import Record

_NO_SHAPES = ("nvGrpSpPr", "grpSpPr", "extLst")
_TEXT_KINDS = {"title": "heading", "footer": "footer", "date": "footer", "slide number": "footer"}
# What a shape's blocks tell, and the digest of the rest therefore leaves out.
_READ = {
    *("xfrm", "p", "ph", "graphic", "hlinkClick", "srcRect", "stCxn", "endCxn", "@descr", "@hidden"),
    *("spPr/solidFill", "ln/solidFill", "@embed", "@link"),
}


def shapes_of(holder: Node | None, groups: tuple[Node, ...] = ()) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    """Each shape from back to front, with the groups around it. Nobody sees a group itself."""
    for shape in () if holder is None else holder:
        if shape.tag == f"{P}grpSp":
            yield from shapes_of(shape, (*groups, shape))
        elif local_name(shape) not in _NO_SHAPES:
            yield shape, groups


def shape_text(page: Page, shape: Node, kind: str) -> Iterator[Block]:
    lineage = [source.node for source in page.lineage(shape)]
    styles = TextStyles(
        [node.find(f"{P}txBody/{A}lstStyle") for node in lineage],
        first(lineage, f"{P}style/{A}fontRef"),
        page.text_style(role_of(shape)),
    )
    return text_blocks(page, shape.find(f"{P}txBody"), styles, kind)


def shape_blocks(page: Page) -> Iterator[Block]:
    """For each shape a block with its place and its paint, and then those of what it holds."""
    steps = animations(page.root)
    for shape, groups in shapes_of(page.root.find(SHAPES)):
        lineage, role = page.lineage(shape), role_of(shape)
        block, *held = _contents(page, shape, role)
        details = {**_paint(page, lineage, groups), **(block.details or {})}
        labels = [node.find(f"*/{P}cNvPr") for node in (shape, *reversed(groups))]
        block.link, linked_slide = next((link for link in map(page.link, labels) if link[0]), (None, None))
        shows_when_empty = not role and (details["fill"] or details["line"] or block.link)
        if block.kind == "shape" and not (held or shows_when_empty):
            continue
        moves = [move for label in labels for move in steps.get(attribute([label], "id"), ())]
        block.details = without_blanks(
            {
                **details,
                **_position(lineage, groups, block.kind),
                "hidden": any(is_on(attribute([label], "hidden")) for label in labels),
                "description": attribute(labels[:1], "descr"),
                "animation": [words for words, _ in moves],
            }
        )
        rest = page.digest([shape, *(group.find(f"{P}grpSpPr") for group in groups[-1:])], _READ)
        timing = page.digest(step for _, step in moves)
        stored = {"design": rest, "timing": timing, LINKED_SLIDES: linked_slide}
        block.stored = without_blanks({**stored, **(block.stored or {})})
        yield block
        yield from held


def _contents(page: Page, shape: Node, role: str | None) -> list[Block]:
    match local_name(shape):
        case "sp" | "cxnSp":
            text = shape_text(page, shape, _TEXT_KINDS.get(role or "", "paragraph"))
            blip = shape.find(f"{P}spPr/{A}blipFill/{A}blip")
            if blip is None:
                return [Block(kind="shape"), *text]
            # LibreOffice stores a picture that is cut to a shape as a shape that is filled with it.
            details = {**picture_details(page.package, page.part, blip), "fill": None}
            return [Block(kind="picture", details=details), *text]
        case "pic":
            return [_picture(page, shape)]
        case "graphicFrame":
            return frame_blocks(page, shape)
    content = linked_content(page.package, page.part, shape.get(f"{R}id"))
    return [Block(kind="object", details={"type": in_words(local_name(shape)), "content": content})]


def _picture(page: Page, shape: Node) -> Block:
    played = shape.iterfind(f"{P}nvPicPr/{P}nvPr//*")
    if link_ids := [link_id for node in played if (link_id := node.get(f"{R}embed") or node.get(f"{R}link"))]:
        # Programs draw its still picture anew.
        return Block(kind="media", details={"content": linked_content(page.package, page.part, link_ids[-1])})
    blip = shape.find(f"{P}blipFill/{A}blip")
    return Block(
        kind="picture", details=None if blip is None else picture_details(page.package, page.part, blip)
    )


def _paint(page: Page, lineage: list[Source], groups: tuple[Node, ...]) -> Record:
    shapes = [source.node for source in lineage]
    holders = [(source.part, source.node.find(f"{P}spPr")) for source in lineage]
    if shapes[0].find(f"{P}spPr/{A}grpFill") is not None:
        around = (group.find(f"{P}grpSpPr") for group in reversed(groups))
        holders = [(page.part, node) for node in around if first([node], f"{A}grpFill") is None]
    preset = attribute([first(shapes, f"{P}spPr/{A}prstGeom")], "prst") or "rect"
    form = "freeform" if shapes[0].find(f"{P}spPr/{A}custGeom") is not None else preset
    form = "line" if form == "straightConnector1" else form
    lines = [shape.find(f"{P}spPr/{A}ln") for shape in shapes]
    line = page.paints.line(lines, first(shapes, f"{P}style/{A}lnRef"))
    is_open = form == "line" or shapes[0].tag == f"{P}cxnSp"
    fill = None if is_open else page.paints.fill(holders, first(shapes, f"{P}style/{A}fillRef"))
    form_shows = form != "rect" and (fill or line or shapes[0].tag == f"{P}pic")
    return {"form": in_words(form) if form_shows else None, "fill": fill, "line": line}


def _position(lineage: list[Source], groups: tuple[Node, ...], kind: str) -> Record:
    shapes = [source.node for source in lineage]
    transforms = (first([shape.find(f"{P}spPr"), shape], "{*}xfrm") for shape in shapes)
    transform = next((each for each in transforms if each is not None), None)
    if transform is None:
        return {}
    box = box_of(transform, [each for group in groups for each in group.iterfind(f"{P}grpSpPr/{A}xfrm")])
    place = box.place()
    bodies = [shape.find(f"{P}txBody/{A}bodyPr") for shape in shapes]
    fits = (
        node
        for body in bodies
        if body is not None
        for node in body
        if local_name(node).lower().endswith("autofit")
    )
    if kind == "table" or any(local_name(node) == "spAutoFit" for node in list(fits)[:1]):
        place["follows text"] = ["width", "height"] if attribute(bodies, "wrap") == "none" else ["height"]
    return {"place": place, "turned": round(box.degrees) % 360 or None, "mirrored": box.is_mirrored}
