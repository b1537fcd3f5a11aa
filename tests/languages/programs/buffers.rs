//! This stands in for a wrapper crate from the registry.
use std::ffi::c_void;

#[link(name = "cudart")]
extern "C" {
    fn cudaMalloc(pointer: *mut *mut c_void, size: usize) -> i32;
    fn cudaFree(pointer: *mut c_void) -> i32;
}

#[derive(Clone)]
pub struct DeviceBuffer<T>(*mut T);

impl<T> DeviceBuffer<T> {
    pub fn new(length: usize) -> Self {
        let mut pointer = std::ptr::null_mut();
        assert_eq!(unsafe { cudaMalloc(&mut pointer, length * std::mem::size_of::<T>()) }, 0);
        DeviceBuffer(pointer.cast())
    }
}

impl<T> Drop for DeviceBuffer<T> {
    fn drop(&mut self) {
        if unsafe { cudaFree(self.0.cast()) } != 0 {
            eprintln!("cudaFree failed");
        }
    }
}
