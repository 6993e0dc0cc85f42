#include "reference/sampling.h"

/* One axis of a region. Axis 0 is down, and axis 1 across. */
typedef struct span {
    double start, size, slip;
    int64_t samples, bins, pixels;
    bool may_jump, is_held; /* the second at min_size */
} span;

typedef struct region {
    const grc_inputs *inputs;
    const grc_sampling *sampling;
    int64_t number, sample; /* the second is -1 if x has none such */
    span spans[2];
} region;

static double corner(const grc_inputs *inputs, int64_t number, int axis, int end) {
    return grc_input(inputs, GRC_COORDINATES, (int64_t[GRADCL_MAX_RANK]){number, 2 * end + 1 - axis}) *
           inputs->problem->sampling.scales[axis];
}

static grc_expected pooled(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const gradcl_tensor *x = grc_tensor(inputs->problem, GRC_SRC), *y = grc_tensor(inputs->problem, GRC_DST);
    int64_t sample = grc_picked(inputs, GRC_BATCH_INDICES, at, x->sizes[0]);
    grc_box box = grc_whole_box(x);
    grc_narrow_box(&box, 0, sample, sample >= 0);
    grc_narrow_box(&box, 1, at[1], 1);
    for (int axis = 2; axis < 4; axis++) {
        int64_t start = lroundf((float)corner(inputs, at[0], axis - 2, 0));
        int64_t size = grc_max(lroundf((float)corner(inputs, at[0], axis - 2, 1)) - start + 1, 1);
        int64_t first = grc_clamp(start + at[axis] * size / y->sizes[axis], 0, x->sizes[axis]);
        grc_narrow_box(&box, axis, first,
                       grc_clamp(start + grc_ceil_div((at[axis] + 1) * size, y->sizes[axis]), 0, x->sizes[axis]) -
                           first);
    }
    return grc_largest_in(inputs, box, output);
}

static region region_at(const grc_inputs *inputs, int64_t number) {
    const grc_problem *problem = inputs->problem;
    const grc_sampling *s = &problem->sampling;
    bool forward = grc_has_trait(problem, GRC_FORWARD);
    const gradcl_tensor *x = grc_tensor(problem, forward ? GRC_SRC : grc_has(problem, GRC_AUX) ? GRC_AUX : GRC_DST);
    const gradcl_tensor *y = grc_tensor(problem, forward ? GRC_DST : GRC_SRC);
    region r = {inputs, s, number,
                grc_picked(inputs, GRC_BATCH_INDICES, (int64_t[GRADCL_MAX_RANK]){number}, x->sizes[0])};
    for (int axis = 0; axis < 2; axis++) {
        double start = corner(inputs, number, axis, 0), size = corner(inputs, number, axis, 1) - start;
        span *own = &r.spans[axis];
        *own = (span){start - s->input_offset,
                      size,
                      GRC_SLIP * (double)x->sizes[axis + 2],
                      .bins = y->sizes[axis + 2],
                      .pixels = x->sizes[axis + 2],
                      .is_held = s->min_size > 0 && size < s->min_size};
        own->size = own->is_held ? s->min_size : size;
        int64_t counts[2];
        for (int i = 0; i < 2; i++)
            counts[i] = grc_clamp((int64_t)ceil((fabs(own->size) + (i ? 1 : -1) * own->slip) / (double)own->bins),
                                  s->min_samples, s->max_samples[axis]);
        own->samples = counts[0];
        own->may_jump = counts[0] != counts[1] || (s->min_size > 0 && fabs(size - s->min_size) < own->slip);
    }
    return r;
}

/* How far through the region a sample is. */
static double fraction_at(const region *r, int axis, int64_t sample) {
    double count = (double)(r->spans[axis].bins * r->spans[axis].samples - r->sampling->align_corners);
    return count > 0 ? ((double)sample - r->sampling->output_offset) / count : 0.5;
}

/* It has no taps if it is outside. */
static grc_axis_sample sample_at(const region *r, int axis, int64_t number) {
    const span *own = &r->spans[axis];
    double u = own->start + fraction_at(r, axis, number) * own->size, last = (double)(own->pixels - 1);
    bool is_at_limit = fabs(u + 1) < own->slip || fabs(u - last - 1) < own->slip, is_clamped = u < 0 || u > last;
    if (!is_at_limit && (u < -1 || u > last + 1))
        return (grc_axis_sample){0};
    grc_axis_sample sample = grc_sample_axis(r->sampling->mode, fmin(fmax(u, 0), last), own->slip);
    sample.may_jump |= is_at_limit;
    sample.slope_may_jump &= fabs(u - nearbyint(u)) < own->slip;
    for (grc_tap *tap = sample.taps; tap < sample.taps + sample.count; tap++)
        *tap = (grc_tap){grc_clamp(tap->source, 0, own->pixels - 1), tap->weight, is_clamped ? 0 : tap->slope};
    return sample;
}

/* What is asked of a sample: its value, its derivative along the axis `by`, or its weight on one `pixel`. */
typedef struct question {
    int by;
    const int64_t *pixel;
} question;

static grc_expected answer(const region *r, int64_t channel, const int64_t *numbers, question asked) {
    grc_axis_sample down = sample_at(r, 0, numbers[0]), across = sample_at(r, 1, numbers[1]);
    grc_slot slot = grc_has(r->inputs->problem, GRC_AUX) ? GRC_AUX : GRC_SRC;
    double sizes = (double)(r->spans[0].pixels + r->spans[1].pixels) / 4 + 2;
    grc_expected sum = {.is_open = down.may_jump || across.may_jump ||
                                   (asked.by >= 0 && (asked.by ? across : down).slope_may_jump)};
    if ((!down.count || !across.count) && asked.by < 0 && !asked.pixel)
        grc_add_term(&sum, r->sampling->outside_value);
    for (const grc_tap *i = down.taps; i < down.taps + down.count; i++) {
        for (const grc_tap *j = across.taps; j < across.taps + across.count; j++) {
            double value =
                asked.pixel
                    ? i->source == asked.pixel[0] && j->source == asked.pixel[1]
                    : grc_input(r->inputs, slot, (int64_t[GRADCL_MAX_RANK]){r->sample, channel, i->source, j->source});
            sum.value += (asked.by == 0 ? i->slope : i->weight) * (asked.by == 1 ? j->slope : j->weight) * value;
            sum.magnitude += fabs(value) * sizes;
        }
    }
    sum.is_open &= !asked.pixel || sum.magnitude > 0;
    return sum;
}

/* Narrows a bin's samples to the first of its largest. Gives whether a slip could make that another. */
static bool keep_largest(const region *r, int64_t channel, grc_box *samples) {
    grc_box all = *samples;
    double best = -INFINITY, second = -INFINITY, slack = 0;
    bool may_jump = false;
    GRC_EACH_IN_BOX(all) {
        grc_expected sample = answer(r, channel, all.at, (question){-1});
        second = fmax(second, fmin(best, sample.value));
        slack = fmax(slack, sample.magnitude * GRC_SLIP);
        may_jump |= sample.is_open;
        for (int axis = 0; axis < 2 && sample.value > best; axis++)
            grc_narrow_box(samples, axis, all.at[axis], 1);
        best = fmax(best, sample.value);
    }
    return may_jump || (best - second <= slack && grc_has_trait(r->inputs->problem, GRC_GRADIENT));
}

/* Adds `factor` times the answer for y[bin]. A derivative is by the region's start, or its `end`. */
static void add_bin(const region *r, const int64_t *bin, question asked, bool end, double factor, grc_expected *sum) {
    grc_box samples = {2};
    for (int axis = 0; axis < 2; axis++)
        grc_narrow_box(&samples, axis, bin[axis + 2] * r->spans[axis].samples, r->spans[axis].samples);
    grc_box all = samples;
    bool is_open = r->spans[0].may_jump || r->spans[1].may_jump,
         may_be_another = r->sampling->maximum && keep_largest(r, bin[1], &samples);
    factor /= (double)(samples.count[0] * samples.count[1]);
    sum->searched += 64 * all.count[0] * all.count[1];
    GRC_EACH_IN_BOX(all) {
        grc_expected sample = answer(r, bin[1], all.at, asked);
        double share = asked.by < 0                 ? 1
                       : r->spans[asked.by].is_held ? !end
                       : end                        ? fraction_at(r, asked.by, all.at[asked.by])
                                                    : 1 - fraction_at(r, asked.by, all.at[asked.by]);
        if (!r->sampling->maximum || (all.at[0] == samples.first[0] && all.at[1] == samples.first[1]))
            sum->value += factor * share * sample.value;
        sum->magnitude += fabs(factor) * sample.magnitude;
        is_open |= sample.is_open || (may_be_another && (!asked.pixel || sample.magnitude > 0));
    }
    sum->is_open |= is_open;
}

grc_expected grc_reference_roi(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    if (problem->kind != GRC_ALIGNS_REGIONS)
        return (problem->kind == GRC_SCATTERS ? grc_reference_gather : pooled)(inputs, output, at);
    bool forward = grc_has_trait(problem, GRC_FORWARD), of_regions = grc_has_trait(problem, GRC_OF_COORDINATES);
    question asked = {of_regions ? at[1] % 2 == 0 : -1, forward || of_regions ? NULL : at + 2};
    grc_box bins = grc_whole_box(grc_tensor(problem, forward ? GRC_DST : GRC_SRC));
    for (int axis = 0; axis < 4; axis++)
        if (forward || axis == !of_regions)
            grc_narrow_box(&bins, axis, at[axis], 1);
    grc_expected sum = {.terms = GRC_FORMULA_TERMS};
    region r = {.number = -1};
    GRC_EACH_IN_BOX(bins) {
        r = r.number == bins.at[0] ? r : region_at(inputs, bins.at[0]);
        sum.searched++;
        if (asked.pixel ? r.sample == at[0] : r.sample >= 0)
            add_bin(&r, bins.at, asked, at[1] >= 2,
                    (forward ? 1 : grc_input(inputs, GRC_SRC, bins.at)) *
                        (of_regions ? problem->sampling.scales[asked.by] : 1),
                    &sum);
    }
    return sum;
}
