# Prints stacks and names with src/symbols alone. The tests build the programs in subjects/ themselves, each
# in several ways.
weft_add_test_program(symbols stack_tool symbols/tool/stack_tool.c weft_core)
