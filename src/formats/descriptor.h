/* The field numbers of protobuf's own descriptor.proto, by which a trace can describe its messages. */
#ifndef FORMATS_DESCRIPTOR_H
#define FORMATS_DESCRIPTOR_H

#include "formats/protobuf.h"

/* FileDescriptorSet and FileDescriptorProto */
#define PROTO_SET_FILES 1
enum {
    PROTO_FILE_PACKAGE = 2,
    PROTO_FILE_MESSAGES = 4,
    PROTO_FILE_ENUMS = 5,
    PROTO_FILE_EXTENSIONS = 7
};

/* DescriptorProto */
enum {
    PROTO_MESSAGE_NAME = 1,
    PROTO_MESSAGE_FIELDS = 2,
    PROTO_MESSAGE_MESSAGES = 3,
    PROTO_MESSAGE_ENUMS = 4,
    PROTO_MESSAGE_EXTENSIONS = 6
};

/* FieldDescriptorProto */
enum {
    PROTO_FIELD_NAME = 1,
    PROTO_FIELD_EXTENDEE = 2,
    PROTO_FIELD_NUMBER = 3,
    PROTO_FIELD_LABEL = 4,
    PROTO_FIELD_TYPE = 5,
    PROTO_FIELD_TYPE_NAME = 6
};
#define PROTO_LABEL_REPEATED 3
enum proto_type {
    PROTO_DOUBLE = 1,
    PROTO_FLOAT,
    PROTO_INT64,
    PROTO_UINT64,
    PROTO_INT32,
    PROTO_FIXED64,
    PROTO_FIXED32,
    PROTO_BOOL,
    PROTO_STRING,
    PROTO_GROUP,
    PROTO_MESSAGE,
    PROTO_BYTES,
    PROTO_UINT32,
    PROTO_ENUM,
    PROTO_SFIXED32,
    PROTO_SFIXED64,
    PROTO_SINT32,
    PROTO_SINT64
};

/* EnumDescriptorProto and EnumValueDescriptorProto */
enum {
    PROTO_ENUM_NAME = 1,
    PROTO_ENUM_VALUES = 2
};
enum {
    PROTO_VALUE_NAME = 1,
    PROTO_VALUE_NUMBER = 2
};

#endif
