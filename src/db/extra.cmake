# The cache tells builds of Weft apart by their build id, which not every linker adds unasked.
target_link_options(weft_core INTERFACE LINKER:--build-id)
target_link_options(weft_db_shared PRIVATE LINKER:--build-id)
