/* A simulator in C that drives `asktell-dmo serve`: a cooler follows a changing heat load.
 *
 *     cc cooler.c -o cooler -lm && ./cooler asktell-dmo serve cooler.toml
 */
#define _XOPEN_SOURCE 700
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef STEPS
#define STEPS 24
#endif
#define BUDGET 40

typedef struct { double power, noise, temperature; } Result;

static FILE *requests, *replies;

static Result simulate(double fan, double pump, double heat) {
    return (Result){60 * pow(fan, 3) + 90 * pow(pump, 3), 20 + 30 * fan + 5 * pump,
                    25 + heat * (0.03 / pow(fan, 0.8) + 0.02 / pow(pump, 0.8))};
}

static double compute_cost(double power, double noise) { return power + 2 * noise; }

static void exit_with_error(const char *message) {
    fprintf(stderr, "cooler: %s\n", message);
    exit(1);
}

static void start_server(char **command) {
    int in[2], out[2];
    pid_t child;
    if (pipe(in) || pipe(out) || (child = fork()) < 0) exit_with_error("cannot start the server");
    if (child == 0) {
        dup2(in[0], STDIN_FILENO), dup2(out[1], STDOUT_FILENO);
        close(in[0]), close(in[1]), close(out[0]), close(out[1]);
        execvp(command[0], command);
        exit_with_error("cannot run the server");
    }
    close(in[0]), close(out[1]);
    requests = fdopen(in[1], "w"), replies = fdopen(out[0], "r");
}

/* Send one line and return the reply, which is valid until the next request. */
static const char *send_request(const char *format, ...) {
    static char *reply;
    static size_t size;
    va_list values;
    va_start(values, format);
    vfprintf(requests, format, values);
    va_end(values);
    fputc('\n', requests), fflush(requests);
    if (getline(&reply, &size, replies) < 0) exit_with_error("the server closed its output");
    if (strncmp(reply, "{\"ok\":true", 10)) exit_with_error(reply);
    return reply;
}

/* Return the first number under the key `name`. This suffices for a reply with one row. */
static double get_number(const char *reply, const char *name) {
    char key[64];
    int length = snprintf(key, sizeof key, "\"%s\":", name);
    const char *found = strstr(reply, key);
    if (!found) exit_with_error(reply);
    return strtod(found + length, NULL);
}

static double optimize_step(double heat) {
    send_request("{\"call\":\"change\",\"context\":{\"heat\":%.17g}}", heat);
    for (int i = 0; i < BUDGET; i++) {
        const char *row = send_request("{\"call\":\"ask\",\"n\":1}");
        Result result = simulate(get_number(row, "fan"), get_number(row, "pump"), heat);
        send_request("{\"call\":\"tell\",\"results\":[{\"id\":%.0f,"
                     "\"power\":%.17g,\"noise\":%.17g,\"temperature\":%.17g}]}",
                     get_number(row, "id"), result.power, result.noise, result.temperature);
    }
    /* If no solution is feasible, the reply has no objectives and get_number() exits. */
    const char *choice = send_request("{\"call\":\"choose\"}");
    return compute_cost(get_number(choice, "power"), get_number(choice, "noise"));
}

/* The baseline: the best feasible cost among BUDGET random points. */
static double run_random_search(double heat) {
    double best = INFINITY;
    for (int i = 0; i < BUDGET; i++) {
        double fan = 0.1 + 0.9 * drand48(), pump = 0.1 + 0.9 * drand48();
        Result result = simulate(fan, pump, heat);
        if (result.temperature <= 70) best = fmin(best, compute_cost(result.power, result.noise));
    }
    return best;
}

int main(int argc, char **argv) {
    if (argc < 2) exit_with_error("usage: cooler asktell-dmo serve cooler.toml");
    start_server(argv + 1);
    srand48(1);
    double tracker_cost = 0, random_cost = 0;
    for (int step = 0; step < STEPS; step++) {
        double heat = 450 + 150 * sin(step * 0.26);
        tracker_cost += optimize_step(heat) / STEPS;
        random_cost += run_random_search(heat) / STEPS;
    }
    fclose(requests);
    wait(NULL);
    printf("mean priced cost: tracker %.2f, random search %.2f\n", tracker_cost, random_cost);
    return 0;
}
