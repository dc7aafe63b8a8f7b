#include "manifest_files.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

static bool
is_manifest(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return str_equal(suffix, ".yaml") || str_equal(suffix, ".yml") || str_equal(suffix, ".json");
}

/* Follows a link to a directory only if the command line names it, so links cannot cause a loop. */
static void
add_path(const char *path, bool recursive, path_vec *paths)
{
    struct dirent **entries;
    int n = str_equal(path, "-") ? -1 : scandir(path, &entries, NULL, alphasort);
    if (n < 0) {
        VEC_PUSH(paths, xstrdup(path));
        return;
    }
    for (int i = 0; i < n; i++) {
        const char *name = entries[i]->d_name;
        char *inner = xasprintf("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", name);
        struct stat info;
        if (!lstat(inner, &info) && S_ISDIR(info.st_mode)) {
            if (recursive && *name != '.') {
                add_path(inner, true, paths);
            }
        } else if (is_manifest(name)) {
            VEC_PUSH(paths, xstrdup(inner));
        }
        free(inner);
        free(entries[i]);
    }
    free(entries);
}

char *
manifest_files_list(const char *names, bool recursive, path_vec *paths)
{
    char *copy = xstrdup(names);
    for (char *rest = copy; rest;) {
        add_path(strsep(&rest, ","), recursive, paths);
    }
    free(copy);
    return paths->n ? NULL : xasprintf("there is no .yaml, .yml or .json file in %s", names);
}
