/* The program that users start. It runs `python -I -B -m main ARGUMENTS` with the Python in the
   folder `runtime` beside it: -I ignores other Pythons' settings, and -B writes nothing there. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DAMAGED "EM Workbench cannot find its folder \"runtime\". " \
                "Unpack the whole archive first, or install it again."

#ifdef _WIN32
#include <windows.h>

/* Python runs in this process, so the taskbar and Task Manager show our name and icon. */
int wmain(int count, wchar_t **given) {
    static wchar_t self[32768], runtime[32800];
    GetModuleFileNameW(NULL, self, ARRAYSIZE(self));
    wcscpy(wcsrchr(wcscpy(runtime, self), L'\\'), L"\\runtime");
    SetDllDirectoryW(runtime);
    HMODULE python = LoadLibraryExW(
        wcscat(runtime, L"\\python311.dll"), NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
    if (!python) {
        if (GetConsoleWindow()) fputs(DAMAGED "\n", stderr);
        else MessageBoxA(NULL, DAMAGED, "EM Workbench", MB_ICONERROR);
        return 1;
    }
    int (*run)(int, wchar_t **) = (void *)GetProcAddress(python, "Py_Main");
    /* A child process is this program again, already given Python's own arguments. */
    if (!wcscmp(given[count - 1], L"--multiprocessing-fork")) return run(count, given);
    wchar_t *start[] = {self, L"-I", L"-B", L"-m", L"main"};
    wchar_t **words = calloc(count + 5, sizeof *words);
    memcpy(words, start, sizeof start);
    memcpy(words + 5, given + 1, (count - 1) * sizeof *words);
    return run(count + 4, words);
}

#else
#include <limits.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

int main(int count, char **given) {
    char self[PATH_MAX] = "/proc/self/exe", python[PATH_MAX + 32];
#ifdef __APPLE__
    _NSGetExecutablePath(self, &(uint32_t){sizeof self});
#endif
    if (realpath(self, python)) {
        strcpy(strrchr(python, '/'), "/runtime/bin/python3.11");
        char *start[] = {python, "-I", "-B", "-m", "main"};
        char **words = calloc(count + 5, sizeof *words);
        memcpy(words, start, sizeof start);
        memcpy(words + 5, given + 1, (count - 1) * sizeof *words);
        execv(python, words);
    }
    fputs(DAMAGED "\n", stderr);
    return 1;
}
#endif
