/* Pointwise operators on a GPU. */
#define ENTRY_POINT pointwise_gpu
#include "common/pointwise_teams.cl"
