// A singleton that is never destroyed still leaks its buffer.
#include "check.h"
#include <cuda_runtime_api.h>

class Workspace
{
  public:
    static Workspace &get()
    {
        static Workspace *instance = new Workspace;
        return *instance;
    }

  private:
    Workspace()
    {
        OK(cudaMalloc(&data, 65536)); // expect: leak count=1 bytes=65536
    }
    void *data;
};

int main()
{
    for (int use = 0; use < 3; use++)
        Workspace::get();
}
