#include "tune/search.h"

#include <math.h>

/* A solver whose own estimate is this much worse is not worth a compilation. */
#define HOPELESS 4.0

enum { PATIENCE = 24, MAX_DRAWS = 1000 };

static grc_verdict try_candidate(grc_search *s, const grc_candidate *candidate) {
    grc_verdict verdict = s->stopped ? GRC_STOP : s->judge(s->user, candidate);
    s->stopped = verdict == GRC_STOP;
    if (verdict == GRC_BETTER)
        s->best = *candidate;
    return verdict;
}

static void try_guesses(grc_search *s) {
    double cheapest = INFINITY;
    bool tried[GRC_MAX_SOLVERS] = {false};
    while (!s->stopped) {
        grc_candidate next = {0}, candidate;
        double lowest = INFINITY, cost;
        int chosen = 0;
        for (int i = 0; (candidate.solver = grc_solvers[i]); i++) {
            if (!tried[i] &&
                grc_solver_guess(s->device, s->problem, candidate.solver, &candidate.config, &cost) == GRADCL_OK &&
                cost < lowest) {
                lowest = cost;
                next = candidate;
                chosen = i;
            }
        }
        if (!next.solver || (s->best.solver && lowest > HOPELESS * cheapest))
            return;
        tried[chosen] = true;
        try_candidate(s, &next);
        cheapest = s->best.solver ? fmin(cheapest, lowest) : cheapest;
    }
}

/* False if that would pass the end of the parameter's values. */
static bool step(grc_candidate *candidate, int parameter, int steps) {
    const grc_parameter *values = &candidate->solver->parameters[parameter];
    int position = 0;
    while (values->candidates[position] != candidate->config.values[parameter])
        position++;
    position += steps;
    if (position < 0 || position >= grc_candidate_count(values))
        return false;
    candidate->config.values[parameter] = values->candidates[position];
    return true;
}

/* Goes on while it gains, and across values that change nothing. */
static bool walk(grc_search *s, int parameter, int direction) {
    grc_candidate candidate = s->best;
    bool gained = false;
    while (step(&candidate, parameter, direction)) {
        grc_verdict verdict = try_candidate(s, &candidate);
        gained |= verdict == GRC_BETTER;
        if (verdict == GRC_NOT_BETTER || verdict == GRC_STOP)
            break;
    }
    return gained;
}

static void climb(grc_search *s) {
    for (bool gained = true; gained && !s->stopped;) {
        gained = false;
        for (int parameter = 0; parameter < grc_parameter_count(s->best.solver); parameter++)
            gained |= walk(s, parameter, 1) || walk(s, parameter, -1);
    }
}

/* Parameters that share registers or cache only gain when they move together. */
static bool leap(grc_search *s) {
    int count = grc_parameter_count(s->best.solver);
    for (int draws = 0, misses = 0; draws < MAX_DRAWS && misses < PATIENCE && !s->stopped; draws++) {
        grc_candidate candidate = s->best;
        for (int move = 0; move < 2; move++) {
            int parameter = (int)grc_random_int(&s->random, 0, count - 1);
            /* Narrower vectors are rarely a gain; the climb has tried them alone. */
            if (parameter || count == 1)
                step(&candidate, parameter, (int)grc_random_int(&s->random, -3, 3));
        }
        grc_verdict verdict = try_candidate(s, &candidate);
        if (verdict == GRC_BETTER)
            return true;
        misses += verdict == GRC_NOT_BETTER;
    }
    return false;
}

/* Where every guess has failed, as on a driver that crashes at one work-group size, their neighbours may still work. */
static void rescue(grc_search *s, const grc_solver *solver) {
    grc_candidate guess = {solver};
    double cost;
    if (grc_solver_guess(s->device, s->problem, solver, &guess.config, &cost) != GRADCL_OK)
        return;
    for (int parameter = 0; parameter < grc_parameter_count(solver) && !s->best.solver; parameter++) {
        grc_candidate candidate = guess;
        if (step(&candidate, parameter, -1))
            try_candidate(s, &candidate);
    }
}

void grc_search_run(grc_search *search) {
    try_guesses(search);
    for (const grc_solver *const *solver = grc_solvers; *solver && !search->best.solver; solver++)
        rescue(search, *solver);
    if (search->best.solver)
        grc_search_climb(search);
}

void grc_search_climb(grc_search *search) {
    do
        climb(search);
    while (leap(search));
}
