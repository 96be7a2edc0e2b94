"""How paragraphs and runs look, once their styles, lists and direct formatting are put together."""

import re
from collections.abc import Hashable, Iterator
from decimal import Decimal
from typing import Any

from reread.formats.documents.package import Node, Package
from reread.formats.documents.word.lists import Lists
from reread.formats.documents.word.markup import W, find, integer, is_true, value
from reread.formats.documents.word.properties import TOGGLES, Properties
from reread.model.limits import NESTING
from reread.model.values.scripts import OTHER_SCRIPT_LOOKS
from reread.model.values.styles import BLACK
from reread.model.values.types import Record

_PLAIN_TEXT: Record = {"font": "Times New Roman", "size": Decimal(10), "color": BLACK}
_FIELDS = ("bold", "italic", "font", "size", "color", "align")
# LibreOffice gives these to paragraphs that had no style. They change no look.
_STAND_INS = ("Frame Contents", "Table Contents", "LO-Normal", "Normal1")
# It also mixes up these, as it saves. A change to one still shows in the paragraphs that have it.
_LIST_STYLE = re.compile(r"List( Bullet)? \d")


class Look:
    """That of a run. Runs that are formatted alike share one."""

    def __init__(self, properties: Record) -> None:
        self.is_hidden = bool(properties.pop("hidden", None))
        self.in_any_script: Record = {name: shown for name, shown in properties.items() if shown is not None}
        self.in_latin: Record = {
            name: shown
            for name, shown in self.in_any_script.items()
            if not name.startswith(OTHER_SCRIPT_LOOKS)
        }


class Layout:
    """That of a paragraph. Paragraphs that are formatted alike share one."""

    def __init__(self, properties: Record, below_style: Record, of_style: Record) -> None:
        self.list_key = properties.pop("list_key", None)
        self.breaks_page = bool(properties.pop("page_break_before", None))
        self.shown: Record = {name: shown for name, shown in properties.items() if shown is not None}
        self.is_heading = "heading_level" in self.shown or self.shown["style"] == "Title"
        self.below_style, self.of_style = below_style, of_style  # What its runs inherit.
        self.looks: dict[Hashable, Look] = {}
        self.fields: dict[Look, dict[str, Any]] = {}  # Those of a block that has only this look.


class Styles:
    """Each combination is worked out once, since a long document has few of them."""

    def __init__(self, package: Package) -> None:
        self.properties = Properties(package)
        self._lists = Lists(package)
        self.nodes: dict[str | None, Node] = {}
        self._defaults: dict[str | None, str | None] = {}  # The id of the default style of each type.
        self._base: dict[str, Record] = {"rPr": dict(_PLAIN_TEXT), "pPr": {"align": "left"}}
        for part in package.linked(package.main, "styles")[:1]:
            root = package.tree(part)
            for name, base in self._base.items():
                base |= self.properties.read(find(root, "docDefaults", f"{name}Default", name))
            for node in root.iterchildren(f"{W}style"):
                self.nodes[node.get(f"{W}styleId", "")] = node
                if is_true(node.get(f"{W}default")):
                    self._defaults[node.get(f"{W}type")] = node.get(f"{W}styleId")
        self._inherited: dict[tuple[str | None, str], Record] = {}
        self._layouts: dict[tuple[Hashable, tuple[Node, ...]], Layout] = {}

    def name(self, style_id: str | None) -> str | None:
        """As Word shows it. It stores some of its own names in lower case."""
        name = value(self.nodes.get(style_id), "name")
        return name.title().replace("Toc ", "TOC ") if name and name.islower() else name

    def existing(self, style_id: str | None, style_type: str) -> str | None:
        return style_id if style_id in self.nodes else self._defaults.get(style_type)

    def ancestry(self, style_id: str | None) -> list[Node]:
        """A style and those that it is based on, the most basic first."""
        chain: list[Node] = []
        while (node := self.nodes.get(style_id)) is not None and node not in chain and len(chain) < NESTING:
            chain.append(node)
            style_id = value(node, "basedOn")
        return chain[::-1]

    def layout(self, direct: Node | None, table_styles: tuple[Node, ...] = ()) -> Layout:
        """`direct` is a paragraph's `pPr`. `table_styles` are the parts of a style that apply to its cell."""
        key = (_spelled(direct), table_styles)
        if key not in self._layouts:
            self._layouts[key] = self.layout_in_style(value(direct, "pStyle"), direct, table_styles)
        return self._layouts[key]

    def layout_in_style(
        self, style_id: str | None, direct: Node | None = None, table_styles: tuple[Node, ...] = ()
    ) -> Layout:
        style_id = self.existing(style_id, "paragraph")
        name = self.name(style_id)
        if name is None or name.removesuffix(" (user)") in _STAND_INS:
            name = self.name(self._defaults.get("paragraph")) or "Normal"
        of_style, stated = self._inherit(style_id, "pPr"), self.properties.read(direct)
        listed = of_style | stated
        item, indents = self._lists.item(listed.get("list_id"), listed.get("list_level"), style_id)
        of_list = self.properties.read(indents)
        inherited = of_style | of_list if "list_id" in stated else of_list | of_style
        properties = self._below_styles("pPr", table_styles) | inherited | stated | item
        properties |= {"style": name, "list_id": None, "list_level": None}
        if name[:-1] == "Heading " and name[-1].isdigit():
            properties["heading_level"] = integer(name[-1])
        return Layout(properties, self._below_styles("rPr", table_styles), self._inherit(style_id, "rPr"))

    def look(self, layout: Layout, direct: Node | None) -> Look:
        """`direct` is a run's `rPr`."""
        key = _spelled(direct)
        if key not in layout.looks:
            layout.looks[key] = self.look_in_style(layout, value(direct, "rStyle"), direct)
        return layout.looks[key]

    def look_in_style(self, layout: Layout, style_id: str | None, direct: Node | None = None) -> Look:
        of_run = self._inherit(style_id, "rPr")
        inherited = layout.below_style | layout.of_style | of_run
        for name in TOGGLES.values():
            if of_run.get(name) and layout.of_style.get(name):
                inherited[name] = None
        return Look(inherited | self.properties.read(direct))

    def defined(self) -> Iterator[tuple[str, Record]]:
        """The name and the look of each style of paragraphs or of runs."""
        for style_id, node in self.nodes.items():
            name, style_type = self.name(style_id), node.get(f"{W}type")
            if name and _LIST_STYLE.fullmatch(name):
                continue
            if name and style_type == "paragraph":
                layout = self.layout_in_style(style_id)
                yield name, layout.shown | self.look(layout, None).in_latin
            elif name and style_type == "character" and find(node, "link") is None:
                yield name, Look(dict(self._inherit(style_id, "rPr"))).in_latin

    def _inherit(self, style_id: str | None, holder: str) -> Record:
        if (style_id, holder) not in self._inherited:
            self._inherited[style_id, holder] = self._merged(self.ancestry(style_id), holder)
        return self._inherited[style_id, holder]

    def _below_styles(self, holder: str, table_styles: tuple[Node, ...]) -> Record:
        return self._base[holder] | self._merged(list(table_styles), holder)

    def _merged(self, styles: list[Node], holder: str) -> Record:
        merged: Record = {}
        for node in styles:
            merged |= self.properties.read(find(node, holder))
        return merged


def block_fields(shown: Record) -> dict[str, Any]:
    """A look and a layout as the fields of a block."""
    details = {name: shown[name] for name in shown if name not in _FIELDS and name != "style"}
    fields = {name: shown.get(name) for name in ("style", *_FIELDS)}
    return fields | {"bold": "bold" in shown, "italic": "italic" in shown, "details": details or None}


def _spelled(direct: Node | None) -> Hashable:
    return None if direct is None else tuple([(str(node.tag), *node.items()) for node in direct.iter()])
