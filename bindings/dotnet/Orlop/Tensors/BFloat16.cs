namespace Orlop;

/// <summary>The upper 16 bits of a float.</summary>
public readonly struct BFloat16 : IComparable, IComparable<BFloat16>, IEquatable<BFloat16>
{
    /// <summary>The bits.</summary>
    public readonly ushort value;

    /// <summary>Takes the bits, not a number to convert.</summary>
    public BFloat16(ushort v) => value = v;

#pragma warning disable CS1591 // Each means what it does for float.
    public static BFloat16 Zero => new(0x0000);
    public static BFloat16 NegativeZero => new(0x8000);
    public static BFloat16 One => new(0x3F80);
    public static BFloat16 Pi => new(0x4049);
    public static BFloat16 Epsilon => new(0x0080); // The least normal, as in ONNX Runtime.
    public static BFloat16 MinValue => new(0xFF7F);
    public static BFloat16 MaxValue => new(0x7F7F);
    public static BFloat16 PositiveInfinity => new(0x7F80);
    public static BFloat16 NegativeInfinity => new(0xFF80);
    public static BFloat16 NaN => new(0xFFC1);

    public static explicit operator float(BFloat16 value) => value.ToFloat();
    public static explicit operator BFloat16(float value)
    {
        uint bits = BitConverter.SingleToUInt32Bits(value);
        uint toNearestEven = 0x7FFF + ((bits >> 16) & 1);
        return float.IsNaN(value) ? NaN : new((ushort)((bits + toNearestEven) >> 16));
    }

    public static bool operator ==(BFloat16 left, BFloat16 right) => (float)left == (float)right;
    public static bool operator !=(BFloat16 left, BFloat16 right) => (float)left != (float)right;
    public static bool operator <(BFloat16 left, BFloat16 right) => (float)left < (float)right;
    public static bool operator >(BFloat16 left, BFloat16 right) => (float)left > (float)right;
    public static bool operator <=(BFloat16 left, BFloat16 right) => (float)left <= (float)right;
    public static bool operator >=(BFloat16 left, BFloat16 right) => (float)left >= (float)right;

    public static bool IsFinite(BFloat16 value) => float.IsFinite((float)value);
    public static bool IsInfinity(BFloat16 value) => float.IsInfinity((float)value);
    public static bool IsPositiveInfinity(BFloat16 value) => value == PositiveInfinity;
    public static bool IsNegativeInfinity(BFloat16 value) => value == NegativeInfinity;
    public static bool IsNaN(BFloat16 value) => float.IsNaN((float)value);
    public static bool IsNaNOrZero(BFloat16 value) => IsNaN(value) || value == Zero;
    public static bool IsNegative(BFloat16 value) => value.value >= 0x8000;
    public static bool IsNormal(BFloat16 value) => float.IsNormal((float)value);
    public static bool IsSubnormal(BFloat16 value) => float.IsSubnormal((float)value);
    public static BFloat16 Negate(BFloat16 value) =>
        IsNaN(value) ? value : new((ushort)(value.value ^ 0x8000));

    public float ToFloat() => BitConverter.UInt32BitsToSingle((uint)value << 16);
    public int CompareTo(BFloat16 other) => ToFloat().CompareTo(other.ToFloat());
    public int CompareTo(object? obj) => obj switch
    {
        null => 1,
        BFloat16 other => CompareTo(other),
        _ => throw new ArgumentException("it is no BFloat16", nameof(obj)),
    };
    public bool Equals(BFloat16 other) => ToFloat().Equals(other.ToFloat());
    public override bool Equals(object? obj) => obj is BFloat16 other && Equals(other);
    public override int GetHashCode() => ToFloat().GetHashCode();
    public override string ToString() => ToFloat().ToString();
#pragma warning restore CS1591
}
