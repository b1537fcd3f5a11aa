# For .gitlab-ci.yml: fails a merge request that adds a CUDA leak, and lists the findings among its
# test results. It needs no GPU; on a runner that has one, drop --simulate.
leaks:
  # An image of yours with the CUDA Toolkit, CMake and cumemtrace.
  image: $BUILD_IMAGE
  script:
    - cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared
    - cmake --build build --parallel
    - cumemtrace check --simulate --baseline leaks.baseline -o leaks.xml -o leaks.html -- build/tests
  artifacts:
    when: always
    expose_as: leak report
    paths: [leaks.html]
    reports:
      junit: leaks.xml
