/* access.h: where the API server is and how to prove who we are, as configured. */
#pragma once

#include "usher/base/json.h"
#include "usher/base/vec.h"
#include "usher/kube/client.h"

#define ACCESS_POD_DIRECTORY "/var/run/secrets/kubernetes.io/serviceaccount"

enum material_kind {
    MATERIAL_TOKEN,
    MATERIAL_CA,
    MATERIAL_CERTIFICATE,
    MATERIAL_KEY,
    MATERIAL_N_KINDS,
};

struct material {
    char *text; /* NULL if there is none. */
    char *path; /* The file that 'text' is read and reread from, or NULL. */
};

/* Owns all its members.  All but 'server' may be absent. */
struct access {
    char *server; /* An http or https URL that does not end in a slash. */
    char *server_name, *proxy, *namespace;
    bool insecure;
    struct material materials[MATERIAL_N_KINDS];
    char *basic;         /* "user:password" in base64, sent if there is no token. */
    VEC(char *) headers; /* For impersonation, as "Name: value". */
    cJSON *exec;         /* A kubeconfig's stanza, checked, with its command resolved. */
    cJSON *exec_cluster; /* What that plugin is told about the cluster, if it asks. */

    /* An OIDC auth-provider's config, and the file and the user that it is stored under. */
    cJSON *oidc;
    char *oidc_path, *oidc_user;
};

/* Fills in the zeroed 'access'.  'pod_directory' is where a pod has its service account.  Returns
 * NULL or a message that the caller frees.  Either way the caller destroys 'access'. */
char *access_load(struct access *access, const struct kube_options *options,
                  const char *pod_directory) MUST_USE;
void access_destroy(struct access *access);

/* Reads a material's file again.  On failure keeps its text, and returns a message to free. */
char *access_reread(struct access *access, enum material_kind kind, bool *changed) MUST_USE;

/* Whether 'text' holds no control character, and so can be a header's value. */
bool access_fits_header(const char *text);
