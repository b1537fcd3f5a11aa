/* One self-contained page. The report travels in it as gzipped JSON in base64, which keeps it small
 * and leaves the user's text no way to end the script. The sentences travel with it, so that the
 * page words things as every other format does. */
#include "render/formats.h"

#include "render/buffer.h"
#include "render/escape.h"
#include "render/wording/memory.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "render/wording/verdict.h"
#include "report/json.h"

#include <string.h>

/* From the files beside this one: see embed.cmake. */
extern const unsigned char html_page[], html_style[], html_script[];

static void write_base64(FILE *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            fputc(i <= count ? digits[group >> (18 - 6 * i) & 0x3F] : '=', out);
    }
}

static json_t *finding_words(const struct report *report, const struct finding *finding)
{
    struct arena arena = {0};

    json_t *words = json_pack(
        "{s:o, s:o, s:o, s:o, s:s, s:s, s:b, s:b, s:b, s:o, s:o}", "headline",
        json_of_text(finding_headline(&arena, finding)), "growth",
        json_of_text(growth_text(&arena, finding)), "owners",
        json_of_text(owners_text(&arena, report, finding)), "forecast",
        json_of_text(forecast_text(&arena, report, finding)), "excuse", excuse_text(finding),
        "doubt", doubt_text(finding), "attention", deserves_attention(finding), "misuse",
        kind_has(finding->kind, IS_BAD_CALL), "held", kind_has(finding->kind, HOLDS_MEMORY), "rate",
        json_of_text(finding_rate(&arena, finding)), "height", json_of_count(pile_height(finding)));
    arena_free(&arena);
    return words;
}

static json_t *resource_words(void)
{
    static const char *const classes[] = {
        [CLASS_GPU] = "gpu",       [CLASS_HOST] = "host",     [CLASS_BORROWED] = "borrowed",
        [CLASS_POOLED] = "pooled", [CLASS_HANDLE] = "handle", [CLASS_HOST_POOLED] = "host",
    };
    struct arena arena = {0};
    json_t *words = json_object();
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        json_object_set_new(words, resource_names[i],
                            json_pack("{s:s, s:s, s:s}", "phrase", resource_phrases[i], "plural",
                                      plural(&arena, resource_phrases[i]), "class",
                                      classes[resource_classes[i]]));
    arena_free(&arena);
    return words;
}

static json_t *highest_peak_words(struct arena *arena, const struct report *report)
{
    struct highest_peak peak = highest_peak_of(arena, report);
    if (!peak.process)
        return json_null();
    json_t *excesses = json_array();
    EACH (excess, peak.excesses)
        json_push(excesses,
                  json_pack("{s:o, s:o, s:b}", "place", json_of_text(excess->place), "bytes",
                            json_of_count(excess->bytes), "alone", excess->is_alone));
    return json_pack("{s:o, s:o}", "sentence", json_of_text(peak.sentence), "excesses", excesses);
}

static json_t *memory_words(struct arena *arena, const struct report *report)
{
#define KIND_WORDS(id, name, label) json_object_set_new(kinds, name, json_string(label));
    json_t *kinds = json_object(), *sites = json_array();
    MEMORY_KIND_TABLE(KIND_WORDS)
    const struct peak_comparison *peak = report->comparison ? report->comparison->peak : NULL;
    const struct parting *partings = peak ? partings_of_change(arena, report, peak) : NULL;
    for (size_t i = 0; peak && i < peak->sites.count; i++)
        json_push(sites, json_of_text(parting_words(arena, partings[i])));
    return json_pack("{s:o, s:o, s:o}", "kinds", kinds, "peakSites", sites, "highest",
                     highest_peak_words(arena, report));
}

static void write_data(FILE *out, struct arena *arena, const struct report *report)
{
    struct buffer buffer;
    FILE *data = buffer_open(&buffer);
    fputs("{\"report\":", data);
    report_write_packed_json(data, report);
    fputs(",\"verdict\":", data);
    json_print(data, json_of_text(verdict_text(arena, report)));
    fputs(",\"resources\":", data);
    json_print(data, resource_words());
    fputs(",\"memory\":", data);
    json_print(data, memory_words(arena, report));
    fputs(",\"findings\":[", data);
    EACH (finding, report->findings) {
        fputs(finding == report->findings.items ? "" : ",", data);
        json_print(data, finding_words(report, finding));
    }
    fputs("]}", data);
    const unsigned char *packed = buffer_close_gzipped(&buffer, arena);
    write_base64(out, packed, buffer.size);
}

/* For a viewer that runs no scripts, as some CI artifact browsers do not. */
static void write_text_report(FILE *out, struct arena *arena, const struct report *report)
{
    struct buffer buffer;
    render_text(buffer_open(&buffer), report, &(struct render_settings){0});
    write_xml(out, buffer_close(&buffer, arena));
}

static void fill(FILE *out, const char *slot, const struct report *report)
{
    struct arena arena = {0};
    if (strcmp(slot, "verdict") == 0)
        fputs(verdict_word(report), out);
    else if (strcmp(slot, "style") == 0)
        fputs((const char *)html_style, out);
    else if (strcmp(slot, "script") == 0)
        fputs((const char *)html_script, out);
    else if (strcmp(slot, "text") == 0)
        write_text_report(out, &arena, report);
    else if (strcmp(slot, "data") == 0)
        write_data(out, &arena, report);
    arena_free(&arena);
}

void render_html(FILE *out, const struct report *report, const struct render_settings *settings)
{
    (void)settings;
    struct arena arena = {0};
    /* In the page, a slot's name stands between two '@'. */
    char *rest = arena_strdup(&arena, (const char *)html_page);
    while (rest) {
        fputs(strsep(&rest, "@"), out);
        if (rest)
            fill(out, strsep(&rest, "@"), report);
    }
    arena_free(&arena);
}
