/* The timeline's samples. They are taken by time and by allocations, so that neither a slow server
 * nor a run of a millisecond goes without. */
#include "common/util.h"
#include "ledger/history_state.h"

enum {
    SHORTEST_TIME_STEP = 1000000
};

/* Of each two neighbours the later stays, with the greater peak. */
static void thin_samples(struct sampler *sampler, uint64_t serial, uint64_t time)
{
    sampler->kept = REC_MAX_SAMPLES / 2;
    for (size_t i = 0; i < sampler->kept; i++) {
        struct rec_sample *dropped = sampler->samples[2 * i];
        struct rec_sample *kept = sampler->samples[2 * i + 1];
        record_begin(&kept->sequence);
        kept->peak_bytes = MAX(kept->peak_bytes, dropped->peak_bytes);
        record_end(&kept->sequence);
        record_begin(&dropped->sequence);
        dropped->serial = 0;
        record_end(&dropped->sequence);
        sampler->samples[2 * i + 1] = sampler->samples[i];
        sampler->samples[i] = kept;
    }
    sampler->serial_step = serial / sampler->kept;
    sampler->time_step = time / sampler->kept;
}

static struct rec_sample *vacant_sample(struct history_log *log, uint64_t time)
{
    struct sampler *sampler = &log->sampler;
    if (sampler->kept == REC_MAX_SAMPLES)
        thin_samples(sampler, log->totals->allocations, time);
    if (sampler->kept == sampler->made) {
        uint32_t index = writer_add(log->writer, TABLE_SAMPLES, 1);
        if (!index)
            return NULL;
        sampler->samples[sampler->made++] = writer_at(log->writer, TABLE_SAMPLES, index);
    }
    return sampler->samples[sampler->kept++];
}

static void read_levels(struct rec_sample *sample, const struct writer *writer)
{
    for (uint32_t i = 1; i <= REC_SAMPLED && i < writer_count(writer, TABLE_DEVICES); i++) {
        const struct rec_device *device = writer_at(writer, TABLE_DEVICES, i);
        sample->devices[i - 1] = device->live_bytes;
    }
    for (uint32_t i = 1; i <= REC_SAMPLED && i < writer_count(writer, TABLE_POOLS); i++) {
        const struct rec_pool *pool = writer_at(writer, TABLE_POOLS, i);
        sample->pools[i - 1] = pool->live.bytes;
    }
}

SELDOM bool history_log_sample(struct history_log *log, uint64_t time)
{
    struct sampler *sampler = &log->sampler;
    struct rec_sample *sample = vacant_sample(log, time);
    sampler->next_serial = log->totals->allocations + sampler->serial_step;
    sampler->next_time = time + MAX(sampler->time_step, SHORTEST_TIME_STEP);
    if (!sample)
        return false;
    history_log_share_peak(log);
    record_begin(&sample->sequence);
    sample->serial = log->totals->allocations;
    sample->time = time;
    sample->peak_bytes = sampler->peak_bytes;
    read_levels(sample, log->writer);
    record_end(&sample->sequence);
    sampler->peak_bytes = 0;
    return true;
}
