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

NATIVE(jint, labels)(JNIEnv *env, jclass owner, jobject model) { return (jint)model_in(env, model)->labels; }

// Java has checked its range.
NATIVE(void, replaceThreshold)(JNIEnv *env, jclass owner, jobject model, jdouble threshold) {
  svdcnn_set_threshold(model_in(env, model), threshold);
}

NATIVE(jdouble, predictBest)(JNIEnv *env, jclass owner, jobject file, jobject model_buffer, jobject workspace,
                             jbyteArray text, jint size, jfloatArray logits, jintArray found) {
  const svdcnn_model *model = model_in(env, model_buffer);
  jbyte *utf8 = (*env)->GetByteArrayElements(env, text, NULL);
  if (!utf8) return 0;  // with an OutOfMemoryError pending
  svdcnn_answer answer;
  svdcnn_status status = svdcnn_predict_best(model, (const char *)utf8, (size_t)size,
                                             (*env)->GetDirectBufferAddress(env, workspace), model->workspace_size,
                                             &answer);
  (*env)->ReleaseByteArrayElements(env, text, utf8, JNI_ABORT);
  if (status != SVDCNN_OK) {
    (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalStateException"), svdcnn_message(status));
    return 0;
  }
  const jint fields[] = {(jint)answer.label, (jint)answer.truncated, (jint)answer.given_count};
  const jsize given_at = sizeof fields / sizeof *fields;
  (*env)->SetIntArrayRegion(env, found, 0, given_at, fields);
  (*env)->SetIntArrayRegion(env, found, given_at, (jsize)answer.given_count, (const jint *)answer.given);
  (*env)->SetFloatArrayRegion(env, logits, 0, (jsize)model->labels, answer.logits);
  return answer.score;
}
