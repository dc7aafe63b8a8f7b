#include "record_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAGIC "usher-usage "
#define VERSION 1
#define TRAILER_SIZE (sizeof "sum 0123456789abcdef\n" - 1)
#define MAX_TIME (INT64_C(1) << 60)

static const char *const track_words[HISTORY_N_TRACKS] = {"period", "day"};
static const char *const kind_words[HISTORY_N_KINDS] = {"C", "Q", "L"};
static const char measure_letters[N_MEASURES + 1] = "hbad";

/* FNV-1a.  It is part of the format, so it is not the program's own hash, which may change. */
uint64_t
record_checksum(const char *text, size_t size)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++) {
        sum = (sum ^ (unsigned char) text[i]) * UINT64_C(0x100000001b3);
    }
    return sum;
}

/* A space, then the name as one word.  An absent name is a lone '%'. */
static void
print_name(const char *name, struct buf *text)
{
    buf_add_string(text, name ? " " : " %");
    for (const unsigned char *c = (const unsigned char *) name; c && *c; c++) {
        if (*c <= ' ' || *c == '%' || *c > '~') {
            buf_printf(text, "%%%02X", *c);
        } else {
            buf_add_char(text, (char) *c);
        }
    }
}

struct record_printer {
    const struct usage_store *store;
    float *means;       /* By meter. */
    struct table pairs; /* By (flavor, resource): the first meter that has the pair. */
    size_t *numbers;    /* By that meter: the pair's number in the text. */
    struct buf *text;
};

static void
print_pairs(struct record_printer *printer, const struct usage_record *record)
{
    VEC_FOR_EACH (row, &record->rows) {
        const struct meter *meter = printer->store->meters.items[row->meter];
        const struct meter_key *key = &meter->key;
        printer->means[meter->id] = row->mean;
        if (key->measure <= MEASURE_BORROWED &&
            !table_find(&printer->pairs, key->flavor, key->resource)) {
            printer->numbers[meter->id] = table_count(&printer->pairs);
            table_put(&printer->pairs, key->flavor, key->resource, meter);
            buf_add_char(printer->text, 'P');
            print_name(key->flavor, printer->text);
            print_name(key->resource, printer->text);
            buf_add_char(printer->text, '\n');
        }
    }
}

static void
print_meters(const struct record_printer *printer, const struct usage_account *account)
{
    atom_t cluster_queue = NULL;
    VEC_FOR_EACH (item, &account->meters) {
        const struct meter_key *key = &(*item)->key;
        float mean = printer->means[(*item)->id];
        if (mean <= 0) {
            continue;
        }
        if (key->cluster_queue && key->cluster_queue != cluster_queue) {
            cluster_queue = key->cluster_queue;
            buf_add_string(printer->text, " in");
            print_name(cluster_queue, printer->text);
        }
        buf_printf(printer->text, " %c", measure_letters[key->measure]);
        if (key->measure <= MEASURE_BORROWED) {
            const struct meter *first = table_find(&printer->pairs, key->flavor, key->resource);
            buf_printf(printer->text, "%zu=%.7g", printer->numbers[first->id], mean);
        } else {
            buf_printf(printer->text, "=%.4g", mean);
        }
    }
}

static void
print_account(const struct record_printer *printer, const struct usage_account *account,
              bool with_drift)
{
    struct buf *text = printer->text;
    size_t start = text->length;
    buf_add_string(text, kind_words[account->subject.kind]);
    if (account->subject.kind == HISTORY_LOCAL_QUEUE) {
        print_name(account->subject.namespace, text);
    }
    print_name(account->subject.name, text);
    size_t figures = text->length;
    print_meters(printer, account);
    if (with_drift && account->least < 1) {
        buf_printf(text, " l=%.6g m=%.6g", account->least, account->most);
    }
    if (text->length == figures) {
        buf_truncate(text, start);
    } else {
        buf_add_char(text, '\n');
    }
}

void
record_print(const struct usage_store *store, const struct history_span *span,
             const struct usage_record *record, struct buf *text)
{
    size_t start = text->length;
    struct record_printer printer = {
        .store = store,
        .means = xcalloc(store->meters.n + 1, sizeof *printer.means),
        .numbers = xcalloc(store->meters.n + 1, sizeof *printer.numbers),
        .text = text,
    };
    buf_printf(text, MAGIC "%d\n%s %s %" PRId64 " %" PRId64 "\n", VERSION, track_words[span->track],
               span->open ? "open" : "closed", span->start, span->end);
    print_pairs(&printer, record);
    for (size_t kind = 0; kind < HISTORY_N_KINDS; kind++) {
        TABLE_FOR_EACH (const struct usage_account, account, &store->accounts[kind]) {
            print_account(&printer, account, span->open && span->track == HISTORY_PERIODS);
        }
    }
    buf_printf(text, "sum %016" PRIx64 "\n",
               record_checksum(text->data + start, text->length - start));
    table_destroy(&printer.pairs);
    free(printer.numbers);
    free(printer.means);
}

struct drift {
    struct usage_account *account;
    double least, most;
};

struct record_reader {
    struct usage_store *store;  /* NULL if the text is only being checked. */
    history_total_visit *visit; /* Or NULL. */
    void *aux;
    struct history_span span;
    struct history_subject subject; /* Of the present line. */
    char *rest;                     /* What is left of the present line. */
    VEC(atom_t) pairs;              /* A flavor, then a resource, for each. */
    struct usage_record record;
    VEC(struct drift) drifts;
};

static char *
next_word(struct record_reader *reader)
{
    return strsep(&reader->rest, " ");
}

static bool
read_name(struct record_reader *reader, atom_t *name)
{
    char *word = next_word(reader), *to = word;
    if (!word || !strcmp(word, "%")) {
        atom_set(name, NULL);
        return word;
    }
    for (const char *from = word; *from; from++) {
        if (*from != '%') {
            *to++ = *from;
        } else if (isxdigit((unsigned char) from[1]) && isxdigit((unsigned char) from[2])) {
            *to++ = (char) strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            return false;
        }
    }
    *to = '\0';
    atom_set(name, word);
    return *word;
}

static bool
read_span(struct record_reader *reader)
{
    static const char *const states[] = {"closed", "open"};
    struct history_span *span = &reader->span;
    int track = str_index(next_word(reader), track_words, HISTORY_N_TRACKS);
    int state = str_index(next_word(reader), states, ARRAY_SIZE(states));
    *span = (struct history_span){.track = (enum history_track) track, .open = state};
    return track >= 0 && state >= 0 && str_to_int64(next_word(reader), &span->start) &&
           str_to_int64(next_word(reader), &span->end) && !reader->rest && span->start >= 0 &&
           span->start < span->end && span->end < MAX_TIME;
}

static bool
read_pair(struct record_reader *reader)
{
    VEC_PUSH(&reader->pairs, NULL);
    VEC_PUSH(&reader->pairs, NULL);
    atom_t *pair = &reader->pairs.items[reader->pairs.n - 2];
    return read_name(reader, &pair[0]) && read_name(reader, &pair[1]) && !reader->rest;
}

/* Reads a word like "h2=1.5".  'key' comes with the ClusterQueue that the line last named. */
static bool
read_figure(struct record_reader *reader, char *word, enum history_kind kind, struct meter_key key,
            struct drift *drift)
{
    const char *label = strsep(&word, "=");
    char *end = NULL;
    double value = word ? strtod(word, &end) : 0;
    if (!word || *end || !*label || !(value > 0 && value < 1e30)) {
        return false;
    }
    if (!strcmp(label, "l") || !strcmp(label, "m")) {
        *(*label == 'l' ? &drift->least : &drift->most) = value;
        return value <= 1;
    }
    const char *letter = strchr(measure_letters, *label);
    if (!letter) {
        return false;
    }
    key.measure = (enum usage_measure)(letter - measure_letters);
    bool by_queue = kind == HISTORY_LOCAL_QUEUE && key.measure == MEASURE_HELD;
    if (key.measure <= MEASURE_BORROWED) {
        int64_t pair;
        if (!str_to_int64(label + 1, &pair) || pair < 0 || (size_t) pair >= reader->pairs.n / 2) {
            return false;
        }
        key.flavor = reader->pairs.items[2 * pair];
        key.resource = reader->pairs.items[2 * pair + 1];
    } else if (label[1] || value > 1) {
        return false;
    }
    key.cluster_queue = by_queue ? key.cluster_queue : NULL;
    if (reader->visit && by_queue) {
        double hours = value * (double) (reader->span.end - reader->span.start) / USEC_HOUR;
        reader->visit(reader->aux,
                      &(struct history_total){reader->subject.namespace, reader->subject.name,
                                              key.cluster_queue, key.flavor, key.resource,
                                              .hours = hours});
    }
    if (reader->store) {
        uint32_t id = usage_store_meter(reader->store, drift->account, &key)->id;
        VEC_PUSH(&reader->record.rows, (struct usage_row){id, (float) value});
    }
    return !by_queue || key.cluster_queue;
}

static bool
read_account(struct record_reader *reader, enum history_kind kind)
{
    struct history_subject *subject = &reader->subject;
    *subject = (struct history_subject){.kind = kind};
    struct meter_key key = {0};
    struct drift drift = {NULL, 1, 1};
    bool ok = (kind != HISTORY_LOCAL_QUEUE || read_name(reader, &subject->namespace)) &&
              read_name(reader, &subject->name);
    if (ok && reader->store) {
        drift.account = usage_store_account(reader->store, subject);
    }
    for (char *word; ok && (word = next_word(reader));) {
        ok = strcmp(word, "in") ? read_figure(reader, word, kind, key, &drift)
                                : read_name(reader, &key.cluster_queue);
    }
    if (drift.account) {
        VEC_PUSH(&reader->drifts, drift);
    }
    atom_unref(subject->namespace);
    atom_unref(subject->name);
    atom_unref(key.cluster_queue);
    return ok;
}

static bool
read_line(struct record_reader *reader)
{
    const char *word = next_word(reader);
    int kind = str_index(word, kind_words, HISTORY_N_KINDS);
    return kind >= 0 ? read_account(reader, (enum history_kind) kind)
                     : !strcmp(word, "P") && read_pair(reader);
}

static void
adopt_record(struct record_reader *reader)
{
    const struct history_span *span = &reader->span;
    reader->record.start = span->start;
    reader->record.end = span->end;
    if (usage_store_adopt(reader->store, span, &reader->record) && span->open &&
        span->track == HISTORY_PERIODS) {
        VEC_FOR_EACH (drift, &reader->drifts) {
            drift->account->least = drift->least;
            drift->account->most = drift->most;
        }
    }
}

/* Reads the lines between the first and the last.  A bad record may leave unused meters behind. */
static bool
read_body(struct record_reader reader, const char *body, size_t size, struct history_span *span)
{
    char *copy = xstrndup(body, size), *lines = copy;
    reader.rest = strsep(&lines, "\n");
    bool ok = read_span(&reader);
    while (ok && lines && *lines) {
        reader.rest = strsep(&lines, "\n");
        ok = read_line(&reader);
    }
    if (ok && reader.store) {
        adopt_record(&reader);
    }
    *span = reader.span;
    VEC_DESTROY_WITH(&reader.pairs, atom_unref);
    VEC_DESTROY(&reader.record.rows);
    VEC_DESTROY(&reader.drifts);
    free(copy);
    return ok;
}

static enum history_verdict
read_text(struct record_reader reader, const char *text, struct history_span *span,
          const char **problem)
{
    char *body = NULL;
    long version = str_has_prefix(text, MAGIC) ? strtol(text + strlen(MAGIC), &body, 10) : 0;
    if (version < 1 || *body++ != '\n') {
        *problem = "it does not begin with the name and version of the format";
        return HISTORY_DAMAGED;
    }
    if (version > VERSION) {
        *problem = "it was written by a newer version of Usher";
        return HISTORY_NEWER;
    }
    size_t size = strlen(body);
    size -= MIN(size, TRAILER_SIZE);
    char trailer[TRAILER_SIZE + 1];
    snprintf(trailer, sizeof trailer, "sum %016" PRIx64 "\n",
             record_checksum(text, (size_t) (body - text) + size));
    if (strcmp(body + size, trailer) != 0) {
        *problem = "its checksum does not match: it was edited, or a part of it is missing";
        return HISTORY_DAMAGED;
    }
    if (!read_body(reader, body, size, span)) {
        *problem = "one of its lines makes no sense";
        return HISTORY_DAMAGED;
    }
    return HISTORY_SOUND;
}

enum history_verdict
record_read(struct usage_store *store, const char *text, struct history_span *span,
            const char **problem)
{
    return read_text((struct record_reader){.store = store}, text, span, problem);
}

const char *
history_record_totals(const char *text, struct history_span *span, history_total_visit *visit,
                      void *aux)
{
    const char *problem = NULL;
    read_text((struct record_reader){.visit = visit, .aux = aux}, text, span, &problem);
    return problem;
}
