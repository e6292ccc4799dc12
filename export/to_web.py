"""Step 6, for the web: the module and its page, with the core as WebAssembly and the model."""

from svdcnn.export import to_core
from svdcnn.export.formats import Files
from svdcnn.export.graph import Graph
from svdcnn.runtime.core_file import SOURCES, WASM
from svdcnn.runtime.manifest import Manifest

load = to_core.load


def write(graph: Graph, manifest: Manifest) -> Files:
    page = (path for path in sorted(SOURCES.with_name("web").iterdir()) if path.is_file())
    files = {path.name: path.read_bytes() for path in (*page, WASM) if not path.name.startswith(".")}
    return {to_core.MODEL: to_core.write(graph, manifest)[""]} | files
