#include "nixl/pod.h"

#include "base/util.h"

#include <string.h>

#define UID_DIGITS 32
#define UID_LENGTH_MAX 36

/* Of a UID that is the whole first component, or else 0. A static pod's has no
 * dashes. */
static size_t uid_length(const char *text) {
  size_t length = strspn(text, "0123456789abcdef-"), digits = 0;
  for (size_t i = 0; i < length; i++)
    digits += text[i] != '-';
  return text[length] == '/' && digits == UID_DIGITS && length <= UID_LENGTH_MAX
             ? length
             : 0;
}

void pod_of_path(char pod[PATH_MAX], const char *path, size_t fixed_length) {
  static const char pods[] = "/pods/";
  const char *end = strrchr(path, '/');
  const char *start = path + fixed_length < end ? path + fixed_length : path;
  start += start < end && *start == '/';
  for (const char *at = path; (at = strstr(at, pods)) != NULL; at++)
    if (uid_length(at + strlen(pods)) > 0) {
      start = at + strlen(pods);
      break;
    }

  size_t uid = uid_length(start);
  text_format(pod, PATH_MAX, "%.*s", uid > 0 ? (int)uid : (int)(end - start),
              start);
  for (size_t i = 0; i < uid; i++)
    if (pod[i] == '-')
      pod[i] = '_';
}
