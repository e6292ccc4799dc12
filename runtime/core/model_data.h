/* model.svdcnn as an array, for a program with no files. svdcnn-export writes it into model_data.c. */
#ifndef SVDCNN_MODEL_DATA_H
#define SVDCNN_MODEL_DATA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const uint32_t svdcnn_model_data[];
extern const size_t svdcnn_model_size; /* in bytes */

#ifdef __cplusplus
}
#endif

#endif
