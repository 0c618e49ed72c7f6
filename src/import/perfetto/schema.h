/* The messages that a trace describes itself, as Chrome does for its typed arguments. A type is known by the
 * hash of its full name. */
#ifndef IMPORT_PERFETTO_SCHEMA_H
#define IMPORT_PERFETTO_SCHEMA_H

#include "formats/descriptor.h"
#include "model/model.h"

struct proto_schema_field {
    uint32_t name; /* A string id. */
    enum proto_type type;
    bool repeated;
    uint64_t type_id; /* Of a message or an enum. */
};

/* A zeroed one is empty. */
struct proto_schema {
    VEC(struct proto_schema_field) fields;
    struct map field_ids;  /* (type, number): an index into `fields`. */
    struct map enum_names; /* (type, value): a string id. */
    struct buffer scope;   /* The full name of what is being read. */
};

/* Takes a FileDescriptorSet. Returns false if it is damaged; what came before the damage is kept. */
bool proto_schema_add(struct proto_schema *schema, struct model *model, struct text files);
void proto_schema_free(struct proto_schema *schema);

/* `name` is a full one, as ".perfetto.protos.TrackEvent". */
uint64_t proto_schema_type_id(struct text name);
/* NULL if it is unknown. It lasts until the next proto_schema_add. */
const struct proto_schema_field *proto_schema_field(const struct proto_schema *schema, uint64_t type_id,
                                                    uint32_t number);
/* STRING_NONE if it is unknown. */
uint32_t proto_schema_enum_name(const struct proto_schema *schema, uint64_t type_id, int32_t value);

#endif
