/* Reads the symbol tables of an ELF file. */
#ifndef SYMBOLS_ELF_SYMBOLS_H
#define SYMBOLS_ELF_SYMBOLS_H

#include "symbols/elf_image.h"
#include "symbols/symbol_table.h"

enum symbol_class {
    SYMBOL_FUNCTIONS,
    SYMBOL_VARIABLES,
    SYMBOL_STUBS /* These are among the functions too. */
};

/* Adds to an unfinished table. The names point into the image. */
void elf_symbols_read(const struct elf_image *image, enum symbol_class wanted, struct symbol_table *table);

#endif
