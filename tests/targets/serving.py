"""A small TCP server with its client, which behaves in the ways that real servers do."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import psutil

from autotune.targets.processes import is_alive

SOURCE = r"""
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

extern char **environ;
static FILE *notes;
static void leave(const char *how) { fprintf(notes, "%s\n", how); exit(0); }
static void terminated(int number) { leave("terminated"); }

/* Like many a daemon, it leaves its session and writes over its environment. */
static void detach(void) {
    if (fork()) _exit(0);
    setsid();
    for (char **entry = environ; *entry; entry++) memset(*entry, 0, strlen(*entry));
}

int main(int count, char **words) {
    char *mode = words[1], text[4096] = "";
    struct sockaddr_in at = {AF_INET, htons(atoi(words[2])), {htonl(INADDR_LOOPBACK)}};
    int own = socket(AF_INET, SOCK_STREAM, 0);
    if (!strcmp(mode, "ask")) {
        if (connect(own, (void *)&at, sizeof at)) return 1;
        write(own, count > 3 ? words[3] : "?", 1);
        read(own, text, 99);
        return puts(text) < 0;
    }
    snprintf(text, sizeof text, "%s/log", getenv("HERE"));
    notes = fopen(text, "a");
    signal(SIGTERM, terminated);
    if (!strcmp(mode, "daemon")) detach();
    int helpers = strcmp(mode, "three-large") ? 0 : 2, is_helper = 0, filled[2];
    pipe(filled);
    for (int made = 0; made < helpers && !is_helper; made++) is_helper = !fork();
    if (strstr(mode, "large")) memset(malloc(32 << 20), 1, 32 << 20);
    if (is_helper) { write(filled[1], "", 1); pause(); }
    while (helpers--) read(filled[0], text, 1);
    usleep(20000);
    if (bind(own, (void *)&at, sizeof at) || listen(own, 8)) { perror("bind"); return 1; }
    if (!strcmp(mode, "binds-then-daemon")) detach();
    printf("ready on %s\n", words[2]);
    fflush(stdout);
    FILE *log = fopen("server.log", "w");
    fputs("logged\n", log);
    fclose(log);
    for (;;) {
        int client = accept(own, 0, 0);
        read(client, text, 1);
        if (*text == 'c') { fputs("out of luck\n", stderr); abort(); }
        if (*text == 'q') leave("quit");
        if (*text == 'b') for (clock_t from = clock(); clock() - from < CLOCKS_PER_SEC / 8;) {}
        write(client, words[3], strlen(words[3]));
        close(client);
    }
}
"""

SERVICE = """
program = ["./server", "ask", "{port}"]
expect = [{ equals = 'answer' }]
[service]
start = ["./server", "MODE", "{port}", 'answer']
"""


@cache
def _program():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "server")
        subprocess.run(["cc", "-w", "-x", "c", "-", "-o", path], input=SOURCE.encode(), check=True)
        return path.read_bytes()


def add_server(project):
    project.write("server", "", executable=True).write_bytes(_program())


def survivors(project):
    """A daemon has lost the project's mark, and is known by its program."""
    program = str(project.path / "server")
    daemons = [p for p in psutil.process_iter(["exe"]) if p.info["exe"] == program]
    return [p for p in {*project.processes(), *daemons} if p.pid != os.getpid() and is_alive(p)]
