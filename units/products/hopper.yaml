# The products of units/presets/hopper.yaml. docs/internals.md explains the keys.
source: listing

sms:
  # At its highest clocks an H200 takes a sixth less than an H100, as if at a lower voltage.
  h200:
    timing:
      energy_clock_mhz: {value: 1813, backing: estimate, source: "H200, the rate of 48 SMs at its highest clock setting"}
      voltage_slope: {value: 0.84, backing: estimate, source: &repeated fitted to cuBLAS repeated on an H200}
      loaded_clock_mhz: {value: 1435, backing: estimate, source: *repeated}
  # NVIDIA rates the H800 at 1 TFLOP/s in f64.
  h800:
    modes:
      f64: {rate: 0.0009765625}
  # The H20 has a quarter of the H100's rate in every type but f64, which is rated at 1 TFLOP/s. How
  # NVIDIA cuts the rate is not published, so the rest of the SM is the H100's.
  h20:
    timing:
      multipliers: {value: 512, backing: published model, source: "the H20's rated peak, as quoted"}
      register_bytes_per_multiplier: {value: 1, backing: assumed, source: the H100's ports}
    modes:
      f64: {rate: 0.00390625}
      f16-m8n8k4: {rate: 0.25}
      f16-m8n8k4-narrow: {rate: 0.25}
      f32: {rate: 0.25}

# NVIDIA rates Hopper's matrix units at a lower clock than the rest of the chip.
products:
  h100:
    {title: H100 SXM, preset: true, names: [sm_90, sm_90a], form: sxm, highest_clock_mhz: 1980,
     memory: HBM3, memory_gb: 80, gb_per_s: 3360, watts: 700, l2_mb: 50}
  h100-pcie:
    {title: H100 PCIe, sm_count: 114, clock_mhz: {value: 1620, source: peak},
     highest_clock_mhz: 1755, memory: HBM2e, memory_gb: 80, gb_per_s: 2040, watts: 350, l2_mb: 50}
  h100-nvl:
    {title: H100 NVL, names: [H100 NVL PCIe], form: nvl, sm_count: 132,
     clock_mhz: {value: 1545, source: peak}, highest_clock_mhz: 1785,
     memory: HBM3, memory_gb: 94, gb_per_s: 3940, watts: 400, l2_mb: 50}
  h200:
    {title: H200 SXM, form: sxm, sm: h200, sm_count: 132, clock_mhz: {value: 1830, source: peak},
     highest_clock_mhz: {value: 1980, source: nvml}, memory: HBM3e, memory_gb: 141,
     gb_per_s: {value: 4800, source: bekman}, watts: 700, l2_mb: {value: 60, source: recalled}}
  h200-nvl:
    {like: h200, title: H200 NVL, names: [H200 NVL PCIe], form: nvl,
     clock_mhz: {value: 1545, source: peak}, highest_clock_mhz: 1785, watts: 600}
  h800:
    {like: h100, title: H800 SXM, sm: h800, sm_count: 132, clock_mhz: {value: 1830, source: peak},
     highest_clock_mhz: {value: 1980, source: driver}}
  h800-pcie: {like: h100-pcie, title: H800 PCIe, sm: h800}
  gh200:
    {title: "GH200 96 GB, with its CPU's power", form: sxm,
     names: [GH200 120GB, GH200 480GB, Grace Hopper], source: recalled, sm_count: 132, clock_mhz: {value: 1830, source: peak},
     highest_clock_mhz: {value: 1980, source: driver},
     memory: HBM3, memory_gb: {value: 96, source: bekman}, gb_per_s: {value: 4000, source: bekman},
     watts: 1000, l2_mb: {value: 60, source: recalled}}
  gh200-144gb:
    {like: gh200, title: "GH200 144 GB, with its CPU's power", names: [GH200 NVL2],
     source: recalled, memory: HBM3e, memory_gb: 144, gb_per_s: 4900}
  h20:
    {title: H20, form: sxm, sm: h20, source: reports, sm_count: 78,
     clock_mhz: {value: 1850, source: peak}, highest_clock_mhz: {value: 1980, source: driver},
     memory: HBM3, memory_gb: 96, gb_per_s: 4000, watts: 400, l2_mb: {value: 60, source: recalled}}
  h20-3e:
    {like: h20, title: H20 141 GB, names: [H20 141GB], source: reports, memory: HBM3e,
     memory_gb: 141, gb_per_s: 4800, watts: {value: 500, source: driver}}

others:
  sm_90: {models: ["h@(20|100|200|800)@(cnx|l|x|xm|z)", gh100]}
