//! Computes statistics of samples, and prints them as Markdown tables.

/// Returns the value that `fraction` of `samples` do not exceed.
pub fn compute_percentile(samples: &[f64], fraction: f64) -> f64 {
    let mut sorted_samples = samples.to_vec();
    sorted_samples.sort_by(f64::total_cmp);
    sorted_samples[((sorted_samples.len() - 1) as f64 * fraction).round() as usize]
}

pub fn compute_median(samples: &[f64]) -> f64 {
    compute_percentile(samples, 0.5)
}

pub fn compute_column_medians<const N: usize>(rows: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|column| {
        compute_median(&Vec::from_iter(rows.iter().map(|row| row[column])))
    })
}

pub fn compute_geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

pub fn print_heading(title: &str, columns: &[&str]) {
    println!("\n| {title} | {} |\n|---|{}", columns.join(" | "), "---:|".repeat(columns.len()));
}

/// Prints each value with three significant digits, or as an integer if it has more.
pub fn print_row(name: &str, values: &[f64]) {
    let count_decimals = |value: f64| (2.0 - value.max(0.001).log10().floor()).max(0.0) as usize;
    let cells: Vec<_> =
        values.iter().map(|&value| format!("{value:.*}", count_decimals(value))).collect();
    println!("| {name} | {} |", cells.join(" | "));
}

pub enum Threshold {
    AtLeast(f64),
    AtMost(f64),
}

pub fn print_threshold_check(label: &str, value: f64, threshold: Threshold) {
    let (comparison, limit, is_met) = match threshold {
        Threshold::AtLeast(limit) => ("at least", limit, value >= limit),
        Threshold::AtMost(limit) => ("at most", limit, value <= limit),
    };
    println!(
        "\n{label}: {value:.2} (target: {comparison} {limit}) {}",
        if is_met { "holds" } else { "MISSES" }
    );
}

/// Runs `operation`, and returns the elapsed milliseconds.
pub fn time_milliseconds(operation: impl FnOnce()) -> f64 {
    let start_time = std::time::Instant::now();
    operation();
    start_time.elapsed().as_secs_f64() * 1e3
}

/// Returns `run_count` samples for each of `targets`. Sampling is round-robin, so that changes in
/// machine load affect all targets equally.
pub fn sample_round_robin<C, S>(
    targets: &mut [C],
    run_count: usize,
    mut sample: impl FnMut(&mut C) -> S,
) -> Vec<Vec<S>> {
    let mut samples = Vec::from_iter(targets.iter().map(|_| Vec::new()));
    for _ in 0..run_count {
        for (target, samples) in targets.iter_mut().zip(&mut samples) {
            samples.push(sample(target));
        }
    }
    samples
}
