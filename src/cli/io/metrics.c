#include "cli/io/metrics.h"

#include "common/text.h"

static bool is_metrics_file(const char *path)
{
    struct error error;
    const struct format *format = format_of_file(path, &error);
    return format && same_text(format->name, "openmetrics");
}

bool metrics_are_wanted(const struct options *options)
{
    EACH (pattern, options->output)
        if (is_metrics_file(*pattern))
            return true;
    return false;
}

void metrics_publish(const struct output *output, struct report *report)
{
    policy_apply(&output->policy, report);
    EACH (pattern, output->options->output)
        if (is_metrics_file(*pattern))
            output_write_file(output, report, *pattern);
}
