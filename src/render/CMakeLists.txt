find_package(ZLIB REQUIRED)

cmt_sources(sources)
add_library(cmt_render STATIC ${sources})
target_link_libraries(cmt_render PUBLIC cmt_report PRIVATE ZLIB::ZLIB)
