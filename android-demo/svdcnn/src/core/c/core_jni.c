// CoreEngine's methods, over svdcnn.h. All the memory is Java's.

#include <jni.h>
#include <stddef.h>
#include <stdint.h>

#include "svdcnn.h"

#define NATIVE(type, name) JNIEXPORT type JNICALL Java_org_svdcnn_CoreEngine_##name

// Both Android and the JVM start a direct buffer at a multiple of 8.
static svdcnn_model *model_in(JNIEnv *env, jobject buffer) {
  return (*env)->GetDirectBufferAddress(env, buffer);
}

// The core's messages are ASCII, so they suit JNI's own kind of UTF-8.
static jstring failure(JNIEnv *env, svdcnn_status status) {
  return status == SVDCNN_OK ? NULL : (*env)->NewStringUTF(env, svdcnn_message(status));
}

NATIVE(jint, modelSize)(JNIEnv *env, jclass owner) { return sizeof(svdcnn_model); }

NATIVE(jint, workspaceSize)(JNIEnv *env, jclass owner, jobject model) {
  return (jint)model_in(env, model)->workspace_size;
}

NATIVE(jstring, load)(JNIEnv *env, jclass owner, jobject model_buffer, jobject file) {
  svdcnn_model *model = model_in(env, model_buffer);
  const void *bytes = (*env)->GetDirectBufferAddress(env, file);
  if (!bytes) return failure(env, SVDCNN_BAD_ARGUMENT);
  svdcnn_status status = svdcnn_load(model, bytes, (size_t)(*env)->GetDirectBufferCapacity(env, file));
  return failure(env, status == SVDCNN_OK && model->workspace_size > INT32_MAX ? SVDCNN_DAMAGED : status);
}

NATIVE(jstring, predict)(JNIEnv *env, jclass owner, jobject file, jobject model_buffer, jobject workspace,
                         jbyteArray text, jint size, jfloatArray logits, jbooleanArray truncated) {
  const svdcnn_model *model = model_in(env, model_buffer);
  jsize labels = (*env)->GetArrayLength(env, logits);
  if ((uint32_t)labels != model->labels) return (*env)->NewStringUTF(env, "its labels are not its manifest's");

  jbyte *utf8 = (*env)->GetByteArrayElements(env, text, NULL);
  if (!utf8) return NULL;  // with an OutOfMemoryError pending
  svdcnn_answer answer;
  svdcnn_status status = svdcnn_predict(model, (const char *)utf8, (size_t)size,
                                        (*env)->GetDirectBufferAddress(env, workspace), model->workspace_size, &answer);
  (*env)->ReleaseByteArrayElements(env, text, utf8, JNI_ABORT);
  if (status != SVDCNN_OK) return failure(env, status);
  (*env)->SetFloatArrayRegion(env, logits, 0, labels, answer.logits);
  (*env)->SetBooleanArrayRegion(env, truncated, 0, 1, &(jboolean){answer.truncated != 0});
  return NULL;
}
