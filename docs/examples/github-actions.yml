# .github/workflows/leaks.yml: fails a pull request that adds a CUDA leak. It needs no GPU; on a
# runner that has one, drop --simulate.
name: leaks
on: [pull_request]

permissions:
  actions: read # upload-sarif needs it in a private repository
  contents: read
  security-events: write

jobs:
  leaks:
    runs-on: ubuntu-latest
    # An image of yours with the CUDA Toolkit, CMake, git and cumemtrace.
    container: ${{ vars.BUILD_IMAGE }}
    steps:
      - uses: actions/checkout@v5
      - run: cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared
      - run: cmake --build build --parallel

      - name: Gate
        run: cumemtrace check --simulate --baseline leaks.baseline -o leaks.json -o leaks.sarif -o leaks.html -- build/tests

      - name: Annotate the lines
        if: ${{ !cancelled() && hashFiles('leaks.json') != '' }}
        run: cumemtrace report leaks.json --format github
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('leaks.json') != '' }}
        run: cumemtrace report leaks.json --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('leaks.sarif') != '' }}
        with:
          sarif_file: leaks.sarif
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: leak-report
          path: leaks.html
