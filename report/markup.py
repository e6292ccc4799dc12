"""HTML and SVG as trees, so that text is escaped when the page is written and nowhere else."""

from xml.etree.ElementTree import Element

from svdcnn.base.terminal import printable


def tag(name: str, /, *children: Element | str | None, **attributes: str | float | None) -> Element:
    """`class_` is written as `class`, and `text_anchor` as `text-anchor`. None is left out."""
    element = Element(name)
    for key, value in attributes.items():
        if value is not None:
            written = printable(value) if isinstance(value, str) else f"{round(value, 1):g}"
            element.set(key.rstrip("_").replace("_", "-"), written)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        elif child:
            element.text = (element.text or "") + printable(child)
    return element
