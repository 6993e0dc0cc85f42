#include "tune/verify.h"
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

typedef struct verification {
    const cli_arguments *arguments;
    gradcl_context *context;
    double seed, cases;
    int passed, failed;
} verification;

static gradcl_status report(const verification *v, const char *result, const char *solver, const char *problem,
                            const char *detail) {
    if (v->arguments->json)
        return cli_print_json(
            json_pack("{ss ss ss* ss*}", "result", result, "solver", solver, "problem", problem, "detail", detail));
    if (strcmp(result, "passed") != 0 || v->arguments->verbose)
        printf("%s  --solver %s %s\n        %s\n", result, solver, problem ? problem : "", detail ? detail : "");
    return GRADCL_OK;
}

static gradcl_status check(verification *v, const grc_spec *spec, const char *line, const char *solver, uint64_t seed) {
    bool passed = grc_verify(v->context, spec, solver, seed) == GRADCL_OK;
    v->passed += passed;
    v->failed += !passed;
    return report(v, passed ? "passed" : "FAILED", solver, line, passed ? NULL : gradcl_last_error());
}

static gradcl_status verify_samples(verification *v, const grc_solver *solver) {
    int passed_before = v->passed;
    for (int number = 0; number < (int)v->cases; number++) {
        grc_case sample;
        gradcl_status status = grc_case_create(&v->context->link.device, solver, (uint64_t)v->seed, number,
                                               v->arguments->quick ? 100000 : 4000000, &sample);
        if (status == GRADCL_OK)
            status = check(v, &sample.spec, sample.problem.data, sample.solver.data, sample.seed);
        grc_case_free(&sample);
        if (status == GRADCL_ERROR_UNSUPPORTED)
            return report(v, "skipped", solver->name, NULL, gradcl_last_error());
        GRC_TRY(status);
    }
    if (!v->arguments->json)
        printf("%-28s %d of %d passed\n", solver->name, v->passed - passed_before, (int)v->cases);
    fflush(stdout);
    return GRADCL_OK;
}

static gradcl_status verify_problems(verification *v, const grc_solver *solver, const cli_problems *problems) {
    const char *request = v->arguments->solver ? v->arguments->solver : solver->name;
    for (const char *line = cli_problems_next(problems, NULL); line; line = cli_problems_next(problems, line)) {
        grc_spec spec;
        grc_choice choice = {0};
        GRC_TRY(grc_spec_from_line(line, &spec));
        gradcl_status status = grc_context_choose(v->context, &spec, request, &choice);
        grc_plan_free(&choice.plan);
        if (status == GRADCL_ERROR_UNSUPPORTED && !v->arguments->solver)
            continue;
        GRC_TRY(status);
        GRC_TRY(check(v, &spec, line, request, (uint64_t)v->seed));
    }
    return GRADCL_OK;
}

static gradcl_status verify_all(verification *v, const cli_problems *problems) {
    const char *wanted = v->arguments->solver;
    const grc_solver *only = wanted ? grc_find_solver(wanted, strcspn(wanted, ":")) : NULL;
    if (wanted && !only)
        return GRC_INVALID("unknown solver '%s'; gradcl explain names those of a problem", wanted);
    if (wanted && strchr(wanted, ':') && !problems->count)
        return GRC_INVALID("--solver has parameters, so it needs a problem too");
    GRC_TRY(cli_open_context(v->arguments, &v->context));
    const gradcl_device_info *info = &v->context->link.device.info;
    if (v->arguments->json)
        GRC_TRY(cli_print_json(json_pack("{ss so si}", "version", gradcl_version(), "device", cli_device_json(info),
                                         "seed", (int)v->seed)));
    else
        printf("gradcl %s on %s (%s %s), seed %d\n", gradcl_version(), info->name, info->platform, info->driver,
               (int)v->seed);
    for (const grc_solver *const *solver = grc_solvers; *solver; solver++)
        if (!only || *solver == only)
            GRC_TRY(problems->count ? verify_problems(v, *solver, problems) : verify_samples(v, *solver));
    if (v->arguments->json)
        GRC_TRY(cli_print_json(json_pack("{si si}", "passed", v->passed, "failed", v->failed)));
    else
        printf("%d passed, %d failed\n", v->passed, v->failed);
    if (v->failed)
        return GRC_FAIL(GRADCL_ERROR_DRIVER, "%d cases failed", v->failed);
    return v->passed ? GRADCL_OK : GRC_UNSUPPORTED("no case could run on this device");
}

gradcl_status cli_verify(const cli_arguments *arguments) {
    verification v = {.arguments = arguments, .seed = 1, .cases = arguments->quick ? 4 : 24};
    GRC_TRY(cli_read_number("--seed", arguments->seed, 0, 1e7, &v.seed));
    GRC_TRY(cli_read_number("--cases", arguments->cases, 1, 1e6, &v.cases));
    cli_problems problems = {0};
    gradcl_status status = cli_read_problems(arguments, &problems);
    if (status == GRADCL_OK)
        status = verify_all(&v, &problems);
    gradcl_context_release(v.context);
    cli_problems_free(&problems);
    return status;
}
