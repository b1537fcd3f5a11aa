use buffers::DeviceBuffer;

struct Model<T>(Vec<DeviceBuffer<T>>);

trait Load {
    fn load(widths: &[usize]) -> Self;
}

impl<T> Load for Model<T> {
    #[inline(never)]
    fn load(widths: &[usize]) -> Self {
        Model(widths.iter().map(|&width| DeviceBuffer::new(width)).collect()) // leaks
    }
}

#[inline(never)]
fn step() {
    let batch = DeviceBuffer::<f32>::new(16); // allocates
    drop(batch.clone()); // frees
    drop(batch); // frees again
    println!("stepped");
}

fn main() {
    std::mem::forget(Model::<f32>::load(&[100, 200])); // loads
    step();
}
