package demo;

public class Trainer {
    static native void load_weights(int size);

    static void first() { load_weights(10); }

    static void second() { load_weights(10); }

    public static void main(String[] arguments) throws InterruptedException {
        System.load(arguments[0]);
        for (int i = 0; i < 500; i++) {
            first();
            second();
        }
        Thread worker = new Thread(Trainer::first);
        worker.start();
        worker.join();
    }
}
