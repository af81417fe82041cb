// Counts the prominent objects in a photo with an exported SavedModel and TensorFlow's C API.
// Usage: count EXPORT_DIR/VERSION PHOTO. See docs/deployment.md for how to build it.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/tf_tstring.h"

static void fail(const char *what, const char *why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

// A signature's tensors have names of their own in the graph, such as "StatefulPartitionedCall:2".
// The export lists them in assets.extra/tensors.txt, as lines of "SIGNATURE KEY OPERATION INDEX".
static TF_Output find(TF_Graph *graph, const char *folder, const char *wanted) {
  char path[4096], signature[64], key[64], operation[256];
  int index;
  snprintf(path, sizeof path, "%s/assets.extra/tensors.txt", folder);
  FILE *file = fopen(path, "r");
  while (file && fscanf(file, "%63s %63s %255s %d", signature, key, operation, &index) == 4) {
    if (!strcmp(signature, "serving_default") && !strcmp(key, wanted)) {
      fclose(file);
      return (TF_Output){TF_GraphOperationByName(graph, operation), index};
    }
  }
  fail(wanted, "the model has no such tensor");
  return (TF_Output){0};
}

static TF_Tensor *read_photo(const char *path) {
  FILE *file = fopen(path, "rb");
  long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
  char *bytes = size < 0 ? NULL : malloc((size_t)size + 1);
  if (!bytes || fseek(file, 0, SEEK_SET) || fread(bytes, 1, size, file) != (size_t)size) {
    fail(path, "cannot be read");
  }
  fclose(file);
  const int64_t batch = 1;
  TF_Tensor *tensor = TF_AllocateTensor(TF_STRING, &batch, 1, sizeof(TF_TString));
  TF_StringInit(TF_TensorData(tensor));
  TF_StringCopy(TF_TensorData(tensor), bytes, size);
  free(bytes);
  return tensor;
}

int main(int argc, char **argv) {
  if (argc != 3) fail("usage", "count EXPORT_DIR/VERSION PHOTO");
  TF_Status *status = TF_NewStatus();
  TF_Graph *graph = TF_NewGraph();
  TF_SessionOptions *options = TF_NewSessionOptions();
  const char *tag = "serve";
  TF_Session *session =
      TF_LoadSessionFromSavedModel(options, NULL, argv[1], &tag, 1, graph, NULL, status);
  if (TF_GetCode(status) != TF_OK) fail(argv[1], TF_Message(status));

  TF_Output input = find(graph, argv[1], "image_bytes");
  TF_Output outputs[] = {find(graph, argv[1], "ok"), find(graph, argv[1], "count")};
  TF_Tensor *photo = read_photo(argv[2]), *results[2];
  TF_SessionRun(session, NULL, &input, &photo, 1, outputs, results, 2, NULL, 0, NULL, status);
  if (TF_GetCode(status) != TF_OK) fail(argv[2], TF_Message(status));
  if (!*(unsigned char *)TF_TensorData(results[0])) fail(argv[2], "not a readable photo");
  printf("%d\n", *(int32_t *)TF_TensorData(results[1]));

  TF_DeleteTensor(photo);
  TF_DeleteTensor(results[0]);
  TF_DeleteTensor(results[1]);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  return 0;
}
