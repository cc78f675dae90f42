import pytest

from jaxdocmt.text.quantities import changes_a_number, changes_a_unit, with_source_numbers, with_source_units


@pytest.mark.parametrize(
    ("source", "target", "language"),
    [
        ("It cost 1,234.50 euros.", "Es kostete 1.234,50 Euro.", "de"),
        ("It cost $3 billion.", "Es kostete 3 Milliarden Dollar.", "de"),
        ("It cost £20m.", "Es kostete 20 Mio. Pfund.", "de"),
        ("We sold 5 million.", "我们卖了500万。", "zh"),
        ("Twenty-five came at 5 pm.", "25 kamen um 17 Uhr.", "de"),
        ("There were 40 of them.", "Ils étaient quarante.", "fr"),
        ("In the 1970s it rained for 3 days.", "In den 70er Jahren regnete es drei Tage.", "de"),
        ("He drove 60 miles an hour.", "Er fuhr 60 Meilen pro Stunde.", "de"),
        ("It is 12 metres long and weighs 30 pounds.", "Он 12 метров в длину и весит 30 фунтов.", "ru"),
        ("Come at half past 10 with 2 dozen eggs.", "Komm um 10.30 Uhr mit 24 Eiern.", "de"),
        ("Only 15 in 100 agree.", "Nur 15 von 100 stimmen zu.", "de"),
        ("It is 14 km away.", "Igl è 14 km davent.", "rm"),
        ("It is 14 km away.", "14 km", "unknown_language"),
    ],
)
def test_a_quantity_may_be_written_in_the_targets_own_way(source, target, language):
    assert not changes_a_number(source, target, ("en", language))
    assert not changes_a_unit(source, target, ("en", language))


@pytest.mark.parametrize(
    ("source", "target", "mended"),
    [
        ("We close at 6.", "Wir schließen um 6.30 Uhr.", None),
        ("We have 8,200,007 users.", "Wir haben 8.200.000 Nutzer.", "Wir haben 8.200.007 Nutzer."),
        ("Pay 2,345,678.90 now.", "Zahle 2.345.678.90 jetzt.", "Zahle 2.345.678,90 jetzt."),
        (f"Key {'1234567890' * 3}.", f"Code {'1234567890' * 2}123456789.", f"Code {'1234567890' * 3}."),
        ("We lost 470 votes.", "Wir verloren 370 Stimmen.", "Wir verloren 470 Stimmen."),
        ("Take bus 52.", "Nimm den Bus.", None),
        ("Take bus 52.", "Nimm Bus 19.", None),
        ("It cost 2 billion.", "Es kostete 2 Billionen.", None),
    ],
)
def test_a_changed_number_is_found_and_a_garbled_one_is_put_right(source, target, mended):
    assert changes_a_number(source, target, ("en", "de"))
    assert with_source_numbers(source, target, ("en", "de")) == (mended or target)


@pytest.mark.parametrize(
    ("source", "target", "mended"),
    [
        ("A 30-foot mast", "Ein 30 Meter hoher Mast", "Ein 30 Fuß hoher Mast"),
        ("Walk 4 miles.", "Geh 4km.", "Geh 4 Meilen."),
        ("A £15m fund", "Ein Fonds von 15 Mio. EUR", "Ein Fonds von 15 Mio. £"),
        ("Wait 20 minutes.", "Warte 20 Sekunden.", "Warte 20 Minuten."),
    ],
)
def test_a_changed_unit_is_found_and_put_right(source, target, mended):
    assert changes_a_unit(source, target, ("en", "de"))
    assert with_source_units(source, target, ("en", "de")) == mended
    assert not changes_a_unit(source, mended, ("en", "de"))


def test_a_unit_after_a_number_in_words_is_checked_too():
    assert changes_a_unit("She swam forty yards.", "Sie schwamm vierzig Meter.", ("en", "de"))
    assert not changes_a_unit("She swam forty yards.", "Sie schwamm vierzig Yards.", ("en", "de"))
