#include "cli/fd/result.h"

#include "base/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool complain(const char *path, int error) {
  log_error("cannot write %s: %s", path, error_text(error != 0 ? error : EIO));
  return false;
}

bool fd_result_make_folder(const char *folder) {
  char path[PATH_MAX];
  if (*folder == '\0')
    return complain("to a folder without a name", ENOENT);
  if (!text_format(path, sizeof(path), "%s/", folder))
    return complain(folder, ENAMETOOLONG);
  for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
    *slash = '\0';
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
      return complain(path, errno);
    *slash = '/';
  }
  return access(path, W_OK) == 0 || complain(folder, errno);
}

bool fd_result_open(struct fd_result *result, const char *folder,
                    const char *name) {
  if (!text_format(result->path, PATH_MAX, "%s/%s", folder, name) ||
      !text_format(result->draft, PATH_MAX, "%s/.rdmastat.XXXXXX", folder))
    return complain(result->path, ENAMETOOLONG);
  int fd = mkstemp(result->draft);
  if (fd < 0)
    return complain(result->path, errno);

  /* mkstemp leaves the file to its owner alone. */
  mode_t mask = umask(0);
  umask(mask);
  fchmod(fd, 0666 & ~mask);

  result->stream = fdopen(fd, "w+");
  if (result->stream != NULL)
    return true;
  complain(result->path, errno);
  close(fd);
  unlink(result->draft);
  return false;
}

bool fd_result_check(const struct fd_result *result) {
  return !ferror(result->stream) || complain(result->path, errno);
}

bool fd_result_commit(struct fd_result *result) {
  if (!fd_result_check(result))
    return false;
  int status = fclose(result->stream);
  result->stream = NULL;
  if (status == 0 && rename(result->draft, result->path) == 0)
    return true;
  complain(result->path, errno);
  unlink(result->draft);
  return false;
}

void fd_result_discard(struct fd_result *result) {
  if (result->stream == NULL)
    return;
  fclose(result->stream);
  result->stream = NULL;
  unlink(result->draft);
}
