/* Model files, as far as a schedule. An input that starts with '{' is a graph alone, which is quicker to get right. */
#include "fuzz.h"
#include "model/schedule.h"
#include "model/stored.h"

static void lower(const grc_graph *graph, bool trains) {
    grc_schedule *schedule;
    if (grc_schedule_create(graph, trains, &schedule) != GRADCL_OK)
        abort();
    for (int i = 0; i < graph->count; i++)
        schedule->layers[i].is_wanted = graph->nodes[i].is_output;
    grc_graph_plan *plan = schedule->plan;
    if (grc_analyze_layers(graph, schedule) == GRADCL_OK && grc_lower(graph, schedule) == GRADCL_OK)
        grc_arrange_areas(plan->areas, plan->area_count, 1 << 30, plan->arena_bytes);
    grc_schedule_free(schedule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    grc_safetensors file = {0};
    grc_graph graph = {0};
    gradcl_status status = size && *data == '{'
                               ? grc_graph_create(json_loadb((const char *)data, size, 0, NULL), &graph)
                               : grc_safetensors_open(data, size, &file);
    if (status == GRADCL_OK && file.tensors)
        status = grc_stored_graph(&file, &graph);
    if (status == GRADCL_OK)
        lower(&graph, size % 2);
    grc_graph_free(&graph);
    grc_safetensors_close(&file);
    return 0;
}
