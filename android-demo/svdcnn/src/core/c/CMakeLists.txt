# The C core and its JNI methods, as one library. SVDCNN_CORE is the folder that has svdcnn.h.
cmake_minimum_required(VERSION 3.22)
project(svdcnn_core C)

if(NOT EXISTS "${SVDCNN_CORE}/svdcnn.h")
  message(FATAL_ERROR "${SVDCNN_CORE} has no svdcnn.h: set svdcnnCore to the folder of the C core")
endif()

# The folder may be an export, which has a program and the model's array too.
file(GLOB sources CONFIGURE_DEPENDS "${SVDCNN_CORE}/*.c")
list(FILTER sources EXCLUDE REGEX "/(example|model_data|wasm)\\.c$")

add_library(svdcnn_core SHARED core_jni.c ${sources})
target_include_directories(svdcnn_core PRIVATE "${SVDCNN_CORE}")
# Java has checked the checksum. Debug builds are optimised too, or they would be many times slower.
target_compile_definitions(svdcnn_core PRIVATE SVDCNN_NO_CHECKSUM)
target_compile_options(svdcnn_core PRIVATE -O2 -fvisibility=hidden -ffunction-sections)
target_link_options(svdcnn_core PRIVATE "LINKER:--gc-sections,-z,max-page-size=16384")
