cmt_sources(sources)
add_library(cmt_common STATIC ${sources})
target_link_libraries(cmt_common PUBLIC cmt_settings)
