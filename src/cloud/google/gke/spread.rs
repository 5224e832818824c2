//! Shares a total out among a node pool's zones.

use std::cmp::Reverse;

#[derive(Clone, Copy, Debug)]
pub struct Zone {
    pub target: u32,
    pub filled: u32,
}

/// The zones' new targets, as even as they can be without a machine having to go. Every zone moves the same
/// way as the total, so that any part of the change leaves a size between the old one and the new. New machines go
/// first to the `preferred` zones.
pub fn spread(mut zones: Vec<Zone>, total: u32, preferred: &[usize]) -> Option<Vec<u32>> {
    let current = zones.iter().fold(0_u32, |sum, zone| sum.saturating_add(zone.target));
    let mut preferred = preferred.iter().copied();
    for _ in current..total {
        let zone = preferred.next().or_else(|| (0..zones.len()).min_by_key(|&zone| zones[zone].target))?;
        zones.get_mut(zone)?.target += 1;
    }
    for _ in total..current {
        let with_room = zones.iter_mut().filter(|zone| zone.target > zone.filled);
        with_room.min_by_key(|zone| Reverse(zone.target))?.target -= 1;
    }
    Some(zones.iter().map(|zone| zone.target).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread_over(zones: &[(u32, u32)], total: u32) -> Option<Vec<u32>> {
        spread(zones.iter().map(|&(target, filled)| Zone { target, filled }).collect(), total, &[])
    }

    #[test]
    fn growth_goes_to_the_smallest_zones_and_lowers_none() {
        assert_eq!(spread_over(&[(0, 0), (0, 0)], 7), Some(vec![4, 3]));
        assert_eq!(spread_over(&[(5, 5), (0, 0), (1, 1)], 9), Some(vec![5, 2, 2]));
    }

    #[test]
    fn a_lower_total_gives_up_only_empty_places() {
        assert_eq!(spread_over(&[(4, 4), (3, 0), (3, 3)], 8), Some(vec![4, 1, 3]));
        assert_eq!(spread_over(&[(4, 4), (3, 0), (3, 3)], 6), None);
    }
}
