"""Step 6, for C: the core's sources, an example, and the model as a file and as an array."""

import numpy as np

from svdcnn.export import to_core
from svdcnn.export.formats import Files
from svdcnn.export.graph import Graph
from svdcnn.runtime.core_file import SOURCES, library_sources
from svdcnn.runtime.manifest import Manifest

load = to_core.load

# Words, so that the array is aligned in plain C99. No text of the user's appears in the source.
_ARRAY = """/* model.svdcnn, as little-endian words. svdcnn-export wrote this file. */
#include "model_data.h"

const size_t svdcnn_model_size = {size};

#ifdef __GNUC__
__attribute__((aligned(64)))
#endif
const uint32_t svdcnn_model_data[] = {{
{lines}
}};
"""
_WORDS_A_LINE = 9


def write(graph: Graph, manifest: Manifest) -> Files:
    model = to_core.write(graph, manifest)[""]
    words = [f"0x{word:08x}," for word in np.frombuffer(model + bytes(-len(model) % 4), "<u4").tolist()]
    lines = ("".join(words[start : start + _WORDS_A_LINE]) for start in range(0, len(words), _WORDS_A_LINE))
    array = _ARRAY.format(size=len(model), lines="\n".join(lines))
    sources = [*sorted(SOURCES.glob("*.h")), *library_sources(), SOURCES / "example.c"]
    return {to_core.MODEL: model, "model_data.c": array.encode()} | {
        path.name: path.read_bytes() for path in sources
    }
