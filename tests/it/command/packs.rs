//! Packs, plain and compressed.

use hlslc::{Compression, Pack, PackError, PackReader, PackWriter};

use super::{Project, SHADER, assert_has, value_in};

/// Twelve jobs, of which those that differ only in `B` give one binary.
fn project() -> Project {
    let list = "-T ps_{4,5}_0 -D VALUE={1..3} -D B={0,10} a.hlsl -Fo out/{profile}_{VALUE}_{B}.bin";
    Project::new(&[("a.hlsl", SHADER), ("all.jobs", list)])
}

#[test]
fn shards_merge_into_the_pack_of_one_run() {
    let project = project();
    for compress in ["", "--compress"] {
        project.succeed(&format!(
            "batch -j 1 --no-cache --pack whole {compress} all.jobs"
        ));
        for (shard, jobs) in [(1, 3), (2, 3), (3, 2), (4, 2), (5, 2)] {
            let line = format!("batch -j 3 --shard {shard}/5 --pack {shard} {compress} all.jobs");
            let summary = project.succeed(&line).stdout;
            assert!(summary.starts_with(&format!("{jobs} jobs")), "{summary}");
        }
        project.succeed(&format!("pack merge -o merged {compress} 5 4 3 2 1 1"));
        assert_eq!(project.bytes("merged"), project.bytes("whole"));
    }
    assert!(!project.path("out").exists());
}

#[test]
fn identical_binaries_are_stored_once() {
    let project = project();
    project.succeed("batch --pack all all.jobs");
    let bytes = project.bytes("all");
    let pack = Pack::parse(&bytes).unwrap();
    let first = pack.get("out/ps_5_0_3_0.bin").unwrap();
    assert!(std::ptr::eq(
        first,
        pack.get("out/ps_5_0_3_10.bin").unwrap()
    ));
    assert_eq!(value_in(first), 3.0);
}

#[test]
fn a_compressed_pack_holds_the_same_in_less_room() {
    let project = project();
    project.succeed("batch --pack plain all.jobs");
    project.succeed("batch --pack small --compress all.jobs");
    let small = project.bytes("small");
    assert!(small.len() * 3 < project.bytes("plain").len());
    assert_eq!(Pack::parse(&small).unwrap_err(), PackError::Compressed);

    let listed = project.succeed("pack list small").stdout;
    assert_eq!(listed.lines().count(), 12);
    assert_eq!(listed, project.succeed("pack list plain").stdout);
    project.succeed("pack merge small -o unpacked");
    assert_eq!(project.bytes("unpacked"), project.bytes("plain"));
    project.succeed("pack extract small -o files out/ps_4_0_2_10.bin");
    assert_eq!(project.list("files/out"), ["ps_4_0_2_10.bin"]);
    assert_eq!(project.value("files/out/ps_4_0_2_10.bin"), 2.0);
    assert_has(
        &project.fail("pack extract small other"),
        "no entry 'other'",
    );
    assert_has(&project.fail("batch --compress all.jobs"), "needs --pack");
}

/// Gives changed bytes the checksum that they should have.
fn mend_checksum(bytes: &mut [u8]) {
    let (body, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = blake3::hash(body).into();
}

#[test]
fn one_binary_is_read_without_unpacking_the_other_blocks() {
    let project = Project::new(&[]);
    // The second is larger than a block, and the third is a copy of the first.
    let entries = [
        ("a", vec![1; 100]),
        ("b", vec![2; (4 << 20) + 1]),
        ("c", vec![1; 100]),
    ];
    let mut writer = PackWriter::new();
    for (name, binary) in &entries {
        writer.add(name, binary).unwrap();
    }
    writer
        .write(project.path("all"), Compression::Lzma2)
        .unwrap();
    let mut bytes = project.bytes("all");
    let reader = PackReader::new(&bytes).unwrap();
    assert_eq!(reader.names(), ["a", "c", "b"]);
    for (name, binary) in entries {
        assert_eq!(reader.read(name), Ok(Some(binary)));
    }
    assert_eq!(reader.read("d"), Ok(None));

    // The byte before the checksum ends the last block's stream.
    let last = bytes.len() - 33;
    bytes[last] = 0x7f;
    mend_checksum(&mut bytes);
    let reader = PackReader::new(&bytes).unwrap();
    assert_eq!(reader.read("c"), Ok(Some(vec![1; 100])));
    assert_eq!(
        reader.read("b"),
        Err(PackError::Damaged("a block does not unpack"))
    );
}

#[test]
fn a_pack_may_be_empty() {
    let project = Project::new(&[("none.jobs", "")]);
    for compress in ["", "--compress"] {
        project.succeed(&format!("batch --pack none {compress} none.jobs"));
        assert_eq!(project.succeed("pack list none").stdout, "");
    }
}

#[test]
fn damage_is_an_error() {
    let project = project();
    for compress in ["", "--compress"] {
        project.succeed(&format!("batch --pack all {compress} all.jobs"));
        let whole = project.bytes("all");
        let mut refused_after_mending = 0;
        for at in (0..whole.len()).step_by(3) {
            assert!(PackReader::new(&whole[..at]).is_err(), "{at}");
            let mut damaged = whole.clone();
            damaged[at] ^= 0x80;
            assert!(PackReader::new(&damaged).is_err(), "{at}");

            // With the right checksum it may be another pack, but reading it must not panic.
            mend_checksum(&mut damaged);
            let read = PackReader::new(&damaged).and_then(|pack| pack.read("out/ps_5_0_3_0.bin"));
            if read.is_err() {
                refused_after_mending += 1;
            }
        }
        assert!(refused_after_mending > 20);
    }
}

#[test]
fn packs_refuse_conflicts_escapes_and_failed_jobs() {
    let project = Project::new(&[("a.hlsl", SHADER)]);
    for value in ["1", "2"] {
        project.write(
            "all.jobs",
            format!("-T ps_5_0 -D VALUE={value} a.hlsl -Fo ../a.bin"),
        );
        project.succeed(&format!("batch --pack {value} all.jobs"));
    }
    assert_has(
        &project.fail("pack merge -o both 1 2"),
        "differs between 1 and 2",
    );
    assert_has(
        &project.fail("pack extract 1 -o files"),
        "outside the folder",
    );
    project.write("all.jobs", "-T ps_5_0 -D VALUE={1,x} a.hlsl");
    project.fail("batch --pack half all.jobs");
    assert_eq!(project.list("."), ["1", "2", "a.hlsl", "all.jobs", "cache"]);
}
