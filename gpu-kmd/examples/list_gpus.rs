//! Lists the Intel GPUs of this machine, and says why any render node cannot be used.

fn main() -> Result<(), gpu_kmd::Error> {
    for found in gpu_kmd::discover() {
        match found {
            Ok(device) => {
                let info = device.info();
                println!("{} [{:04x}], {}", info.name, info.pci_id, info.chip.name);
                println!("  {} EUs in {} subslices", info.topology.eus, info.topology.subslices);
                println!("  timestamp {} at {} Hz", device.timestamp()?, info.timestamp_frequency);
            }
            Err(error) => println!("{error}"),
        }
    }
    Ok(())
}
