//! Versions of Kubernetes and of node images, which compare as numbers.

fn numbers(version: &str) -> Vec<u64> {
    version.split(|it: char| !it.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

/// As far as both go, so that `1.34.1` is neither below nor above `1.34`, and an unknown version is below none.
pub fn is_below(one: &str, other: &str) -> bool {
    let differing = numbers(one).into_iter().zip(numbers(other)).find(|(one, other)| one != other);
    differing.is_some_and(|(one, other)| one < other)
}

/// The latest of the `offered` versions that is `wanted`, or one of its patches. The error is a whole sentence.
pub fn choose<'a>(wanted: &str, offered: &'a [String], control_plane: &str) -> Result<&'a str, String> {
    if is_below(control_plane, wanted) {
        return Err(format!("The control plane runs {control_plane}, and has to be upgraded first."));
    }
    let possible = || offered.iter().map(String::as_str).filter(|it| !is_below(control_plane, it));
    let fitting = possible().filter(|it| !is_below(it, wanted) && !is_below(wanted, it));
    fitting.max_by_key(|it| numbers(it)).ok_or_else(|| {
        let others = Vec::from_iter(possible().take(5)).join(", ");
        format!(
            "The cloud does not offer it. It offers: {}.",
            if others.is_empty() { "no upgrade" } else { &others }
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        for (one, other, expected) in [
            ("1.34.1-gke.900", "1.34.1-gke.1200", true),
            ("1.34.1-gke.1200", "1.34.1-gke.900", false),
            ("1.9", "1.34", true),
            ("v1.33.5-eks-113cf36", "1.34", true),
            ("v1.34.0", "1.34", false),
            ("1.34", "1.34.2", false),
            ("", "1.34", false),
        ] {
            assert_eq!(is_below(one, other), expected, "{one} {other}");
        }
    }

    #[test]
    fn an_upgrade_goes_to_an_offered_version_that_is_not_above_the_control_plane() {
        let offered = ["1.35.2", "1.35.10", "1.35.11", "1.34.9"].map(str::to_owned);
        let choice = |wanted| choose(wanted, &offered, "1.35.10");
        assert_eq!([choice("1.35"), choice("1.35.2")], [Ok("1.35.10"), Ok("1.35.2")]);
        assert!(choice("1.35.11").unwrap_err().contains("control plane runs 1.35.10"));
        assert!(choice("1.35.3").unwrap_err().ends_with("offers: 1.35.2, 1.35.10, 1.34.9."));
    }
}
