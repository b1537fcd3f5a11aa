"""--copies counts calls and bytes by stack and direction."""


def copies(cmt, variant, *options):
    report = cmt.check(cmt.program("every_copy", variant), options=options).report
    assert report["verdict"] == "clean"
    found = report["processes"][0].get("copies", [])
    return sorted((copy["bytes"], copy["calls"], copy["direction"]) for copy in found)


def test_each_form_of_copy_is_counted(cmt, variant):
    assert copies(cmt, variant, "--copies") == [
        (11, 1, "device-to-host"),
        (12, 1, "device-to-device"),
        (14, 1, "device-to-host"),
        (16, 1, "host-to-device"),
        (30, 1, "host-to-device"),
        (300, 3, "host-to-device"),
    ]


def test_none_is_counted_by_default(cmt):
    assert copies(cmt, "shared") == []
