namespace Orlop;

/// <summary>An IEEE 754 number of 16 bits. It converts to and from <see cref="Half"/>.</summary>
public readonly struct Float16 : IComparable, IComparable<Float16>, IEquatable<Float16>
{
    /// <summary>The bits.</summary>
    public readonly ushort value;

    /// <summary>Takes the bits, not a number to convert.</summary>
    public Float16(ushort v) => value = v;

#pragma warning disable CS1591 // Each means what it does for float.
    public static Float16 Zero => new(0x0000);
    public static Float16 NegativeZero => new(0x8000);
    public static Float16 One => new(0x3C00);
    public static Float16 Pi => new(0x4248);
    public static Float16 Epsilon => new(0x0400); // The least normal, as in ONNX Runtime.
    public static Float16 MinValue => new(0xFBFF);
    public static Float16 MaxValue => new(0x7BFF);
    public static Float16 PositiveInfinity => new(0x7C00);
    public static Float16 NegativeInfinity => new(0xFC00);
    public static Float16 NaN => new(0xFE00);

    public static explicit operator Float16(float value) => (Float16)(Half)value;
    public static explicit operator float(Float16 value) => value.ToFloat();
    public static explicit operator Float16(Half value) =>
        new(BitConverter.HalfToUInt16Bits(value));
    public static explicit operator Half(Float16 value) =>
        BitConverter.UInt16BitsToHalf(value.value);

    public static bool operator ==(Float16 left, Float16 right) => (float)left == (float)right;
    public static bool operator !=(Float16 left, Float16 right) => (float)left != (float)right;
    public static bool operator <(Float16 left, Float16 right) => (float)left < (float)right;
    public static bool operator >(Float16 left, Float16 right) => (float)left > (float)right;
    public static bool operator <=(Float16 left, Float16 right) => (float)left <= (float)right;
    public static bool operator >=(Float16 left, Float16 right) => (float)left >= (float)right;

    public static bool IsFinite(Float16 value) => float.IsFinite((float)value);
    public static bool IsInfinity(Float16 value) => float.IsInfinity((float)value);
    public static bool IsPositiveInfinity(Float16 value) => value == PositiveInfinity;
    public static bool IsNegativeInfinity(Float16 value) => value == NegativeInfinity;
    public static bool IsNaN(Float16 value) => float.IsNaN((float)value);
    public static bool IsNaNOrZero(Float16 value) => IsNaN(value) || value == Zero;
    public static bool IsNegative(Float16 value) => value.value >= 0x8000;
    public static bool IsNormal(Float16 value) => Half.IsNormal((Half)value);
    public static bool IsSubnormal(Float16 value) => Half.IsSubnormal((Half)value);
    public static Float16 Negate(Float16 value) =>
        IsNaN(value) ? value : new((ushort)(value.value ^ 0x8000));

    public float ToFloat() => (float)(Half)this;
    public int CompareTo(Float16 other) => ToFloat().CompareTo(other.ToFloat());
    public int CompareTo(object? obj) => obj switch
    {
        null => 1,
        Float16 other => CompareTo(other),
        _ => throw new ArgumentException("it is no Float16", nameof(obj)),
    };
    public bool Equals(Float16 other) => ToFloat().Equals(other.ToFloat());
    public override bool Equals(object? obj) => obj is Float16 other && Equals(other);
    public override int GetHashCode() => ToFloat().GetHashCode();
    public override string ToString() => ToFloat().ToString();
#pragma warning restore CS1591
}
