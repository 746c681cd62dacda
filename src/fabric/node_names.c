#include "fabric/node_names.h"

#include "base/name.h"
#include "base/util.h"
#include "kernel/mad.h"

#include <ctype.h>
#include <errno.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define BLANKS " \t\r\n"

struct node_name {
  uint64_t guid;
  char name[MAD_NAME_SIZE];
  UT_hash_handle hh;
};

/* The first name for a GUID stays. */
static int add(struct node_names *names, uint64_t guid, const char *name) {
  if (node_names_find(names, guid) != NULL)
    return 0;
  struct node_name *entry = calloc(1, sizeof(*entry));
  if (entry == NULL)
    return -ENOMEM;
  entry->guid = guid;
  text_copy(entry->name, sizeof(entry->name), name);
  name_make_printable(entry->name);
  HASH_ADD(hh, names->by_guid, guid, sizeof(guid), entry);
  if (entry->hh.tbl != NULL)
    return 0;
  free(entry);
  return -ENOMEM;
}

static int add_line(struct node_names *names, char *line) {
  line += strspn(line, BLANKS);
  if (*line == '#' || *line == '\0')
    return 0;
  char *name;
  errno = 0;
  uint64_t guid = strtoull(line, &name, 0);
  if (!isdigit((unsigned char)*line) || errno != 0 || !strspn(name, BLANKS))
    return -EBADMSG;

  name += strspn(name, BLANKS);
  bool is_quoted = *name == '"';
  name += is_quoted;
  size_t length = strcspn(name, is_quoted ? "\"" : "#\n");
  if (is_quoted && name[length] != '"')
    return -EBADMSG;
  while (length > 0 && strchr(BLANKS, name[length - 1]) != NULL)
    length--;
  name[length] = '\0';
  return length > 0 ? add(names, guid, name) : -EBADMSG;
}

int node_names_read(struct node_names *names, FILE *file, size_t *bad_line) {
  char line[1024];
  *bad_line = 0;
  for (size_t number = 1; fgets(line, sizeof(line), file) != NULL; number++) {
    int status = add_line(names, line);
    if (status == -ENOMEM)
      return status;
    if (status != 0 && *bad_line == 0)
      *bad_line = number;
  }
  return ferror(file) ? -EIO : 0;
}

const char *node_names_find(const struct node_names *names, uint64_t guid) {
  struct node_name *entry;
  HASH_FIND(hh, names->by_guid, &guid, sizeof(guid), entry);
  return entry != NULL ? entry->name : NULL;
}

void node_names_free(struct node_names *names) {
  struct node_name *entry = names->by_guid;
  HASH_CLEAR(hh, names->by_guid);
  while (entry != NULL) {
    struct node_name *next = entry->hh.next;
    free(entry);
    entry = next;
  }
}
