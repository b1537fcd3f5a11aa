/* The formats of a report, a row each. A row yields the value of --format, the extension for
 * --output, their help, and the call of render_NAME, which src/render defines. */
#ifndef CMT_FORMAT_TABLE_H
#define CMT_FORMAT_TABLE_H

enum format_trait {
    FORMAT_IS_BINARY = 1 << 0,
    FORMAT_COMPARES = 1 << 1, /* It can show the comparison that `diff` makes. */
};

/* clang-format off */
/* X(name, extension or nothing, traits) */
#define FORMAT_TABLE(X) \
    X(text, .txt, FORMAT_COMPARES) \
    X(json, .json, FORMAT_COMPARES) \
    X(html, .html, FORMAT_COMPARES) \
    X(sarif, .sarif, 0) \
    X(junit, .xml, 0) \
    X(markdown, .md, 0) \
    X(github, , 0) \
    X(pprof, .pb.gz, FORMAT_IS_BINARY) \
    X(perfetto, .trace.json, 0) \
    X(folded, .folded, 0) \
    X(openmetrics, .prom, 0)
/* clang-format on */

/* The names and the extensions, each as one text with spaces between. */
#define FORMAT_NAMES EXPANDED_TEXT(FORMAT_TABLE(FORMAT_NAME))
#define FORMAT_EXTENSIONS EXPANDED_TEXT(FORMAT_TABLE(FORMAT_EXTENSION))

#define FORMAT_NAME(name, extension, traits) name
#define FORMAT_EXTENSION(name, extension, traits) extension
#define EXPANDED_TEXT(words) LITERAL_TEXT(words)
#define LITERAL_TEXT(words) #words

#endif
